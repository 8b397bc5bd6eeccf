# An adapter for each pupil, continued from the pooled one, which is trained first.
stages:
  pooled: spelling_pooled.yaml
model:
  class_path: swim.Students
  init_args:
    pooled: ${stages.pooled}
    evaluator: swim.StudentEvaluator
    lr: 1.0e-4
    eval_temperature: 0
    max_new_tokens: 8
data: spelling_data.yaml
trainer:
  max_epochs: 1
