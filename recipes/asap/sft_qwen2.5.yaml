# The SWIM paper's SFT of Qwen2.5-7B-Instruct. Give --data.path.
stages:
  verifier: verifier.yaml
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../lightning_configs/backbones/qwen2.5-7b-nf4.yaml
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 1.0e-4
    warmup: 0.1
    eval_temperature: 0
    activation_checkpointing: true
data:
  class_path: swim.AsapDataModule
  init_args: {batch_size: 8}
trainer:
  accelerator: gpu
  devices: 1
  max_epochs: 5
