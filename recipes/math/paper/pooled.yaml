# StudentSim's stage 1. It ends within its 100 steps of warm-up, at this rate.
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../../lightning_configs/backbones/qwen3-4b-instruct-r128.yaml
    evaluator: swim.StudentEvaluator
    lr: 9.1e-5
    warmup: 1
    weight_decay: 0.1
    eval_temperature: 0
    max_new_tokens: 128
    activation_checkpointing: true
data: data.yaml
trainer:
  accelerator: gpu
  max_epochs: 1
  limit_val_batches: 0
