# A small simulator for the bundled practice corpus.
stages:
  verifier: verifier.yaml
model:
  class_path: swim.SFT
  init_args:
    backbone: ../lightning_configs/backbones/smollm2-135m.yaml
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 2.0e-3
    opening_weight: 8
    max_new_tokens: 160
data:
  class_path: swim.PracticeDataModule
  init_args:
    batch_size: 8
    tasks_per_batch: 1
    # A model this small needs help to follow a profile.
    prompt: {levels: words, plan_length: true, length_spread: 0.5, level_guidance: 1.5, topic_guidance: 2.5}
trainer:
  max_epochs: 4
  check_val_every_n_epoch: 2
