# An independent judge for simulators: a small encoder, fine-tuned on ASAP. Give --data.path.
model:
  class_path: swim.Verifier
  init_args:
    scorer:
      class_path: swim.EncoderScorer
      init_args: {name: sentence-transformers/all-MiniLM-L6-v2, dropout: 0.0}
    calibration: spread
    lr: 1.2e-4
    schedule: linear
data:
  class_path: swim.AsapDataModule
  init_args:
    batch_size: 8
    tasks_per_batch: null
trainer:
  max_epochs: 1
