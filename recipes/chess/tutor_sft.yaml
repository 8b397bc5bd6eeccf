# A tutor that imitates template guidance in four styles. Without --data.path it reads a synthetic sample.
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../lightning_configs/backbones/smolvlm-256m.yaml
    evaluator: swim.TutorEvaluator
    lr: 1.5e-3
    schedule: linear
    warmup: 0.05
    max_new_tokens: 64
data: tutor_data.yaml
trainer:
  max_epochs: 1
  limit_val_batches: 0
