# ArTS on the bundled practice corpus.
model:
  class_path: swim.Verifier
  init_args:
    scorer:
      class_path: swim.ArTS
      init_args: {name: google-t5/t5-small, dropout: 0.0, loss_on: scores}
    lr: 5.0e-4
    schedule: linear
data:
  class_path: swim.PracticeDataModule
  init_args: {batch_size: 8, tasks_per_batch: null}
trainer:
  max_epochs: 3
