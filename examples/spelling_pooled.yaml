# One adapter, trained on all pupils.
model:
  class_path: swim.SFT
  init_args:
    evaluator: swim.StudentEvaluator
    lr: 1.0e-3
    eval_temperature: 0
    max_new_tokens: 8
data: spelling_data.yaml
trainer:
  max_epochs: 2
