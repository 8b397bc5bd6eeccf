# A linear verifier on ASAP, which needs no pretrained model. Give --data.path.
model:
  class_path: swim.Verifier
  init_args:
    scorer: {class_path: swim.LinearScorer}
data:
  class_path: swim.AsapDataModule
