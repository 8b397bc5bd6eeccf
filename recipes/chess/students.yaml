# Stage 2: an adapter for each student, continued from the pooled one, which is trained first.
stages:
  pooled: pooled.yaml
model:
  class_path: swim.Students
  init_args:
    pooled: ${stages.pooled}
    evaluator: swim.StudentEvaluator
    lr: 1.0e-4
    eval_temperature: 0
    max_new_tokens: 16
data: data.yaml
trainer:
  max_epochs: 1 # both for each student
  max_steps: 6
