# The paper's Qwen3-4B, with the prompt and decoding that did best on a small model. Give --data.path.
stages:
  verifier: ../asap-small/linear.yaml
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../lightning_configs/backbones/qwen3-4b-nf4.yaml
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 1.0e-4
    activation_checkpointing: true
data:
  class_path: swim.AsapDataModule
  init_args:
    batch_size: 8
    prompt:
      levels: words
      plan_length: true
      length_spread: 0.5
      level_guidance: 1.5
      topic_guidance: 2.5
trainer:
  accelerator: gpu
  devices: 1
  max_epochs: 5
