# StudentSim's tutor before RL. It learns from templates unless --data.guidance names a model to write the messages.
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../../lightning_configs/backbones/qwen3-vl-8b.yaml
    evaluator: swim.TutorEvaluator
    lr: 1.0e-4
    warmup: 0.25
    weight_decay: 0.1
    max_new_tokens: 512
    activation_checkpointing: true
data: tutor_data.yaml
trainer:
  accelerator: gpu
  max_epochs: 1
  limit_val_batches: 0
