# StudentSim's stage 1. It warms up for 100 of 391 steps.
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../../lightning_configs/backbones/qwen3-4b-instruct-r128.yaml
    evaluator: swim.StudentEvaluator
    lr: 1.0e-4
    warmup: 0.256
    weight_decay: 0.1
    eval_temperature: 0
    max_new_tokens: 32
    activation_checkpointing: true
data: data.yaml
trainer:
  accelerator: gpu
  max_epochs: 1
  limit_val_batches: 0
