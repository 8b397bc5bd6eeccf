# A 135M simulator for ASAP, on part of an epoch. Give --data.path.
stages:
  verifier: verifier.yaml
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../lightning_configs/backbones/smollm2-135m.yaml
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 1.0e-3
data:
  class_path: swim.AsapDataModule
  init_args:
    batch_size: 16
    max_eval: 400
    # A model this small needs help to follow a profile.
    prompt: {levels: words, plan_length: true}
trainer:
  max_steps: 48
  limit_val_batches: 0
