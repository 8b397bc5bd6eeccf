# The paper's independent DeBERTa scorer. It gives neither the model's size nor its settings; these are swim's.
model:
  class_path: swim.Verifier
  init_args:
    scorer:
      class_path: swim.EncoderScorer
      init_args: {name: microsoft/deberta-v3-base}
    calibration: spread
    lr: 2.0e-5
    schedule: linear
data:
  class_path: swim.AsapDataModule
  init_args: {batch_size: 8, tasks_per_batch: null}
trainer:
  accelerator: gpu
  devices: 1
  max_epochs: 4
