# The paper's evaluation-only ArTS, fitted to the test essays. It is refused as a reward. Give --data.path.
model:
  class_path: swim.EvaluationOnlyVerifier
  init_args:
    scorer:
      class_path: swim.ArTS
      init_args: {name: google-t5/t5-base}
    lr: 5.0e-5
    schedule: linear
    warmup: 1.0e-4
data:
  class_path: swim.AsapDataModule
  init_args: {batch_size: 4, tasks_per_batch: null}
trainer:
  accelerator: gpu
  devices: 1
  max_epochs: 15
  val_check_interval: 5000
  check_val_every_n_epoch: null
  callbacks:
    - class_path: lightning.pytorch.callbacks.EarlyStopping
      init_args: {monitor: val/qwk, mode: max, patience: 2}
