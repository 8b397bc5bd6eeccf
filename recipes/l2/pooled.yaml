# Stage 1: one simulator for all students. Without --data.path it reads a synthetic sample.
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../lightning_configs/backbones/smollm2-135m.yaml
    evaluator: swim.StudentEvaluator
    lr: 1.0e-3
    schedule: linear
    mean_over: texts # or the essays would drown out the corrections
    eval_temperature: 0.5
    max_new_tokens: 512
data: data.yaml
trainer:
  max_epochs: 1
  limit_val_batches: 0
