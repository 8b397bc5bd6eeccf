# Stage 2: an adapter for each student, continued from the pooled one, which is trained first.
stages:
  pooled: pooled.yaml
model:
  class_path: swim.Students
  init_args:
    pooled: ${stages.pooled}
    evaluator: swim.StudentEvaluator
    lr: 1.0e-4
    mean_over: texts # or the essays would drown out the corrections
    eval_temperature: 0.5
    max_new_tokens: 512
data: data.yaml
trainer:
  max_epochs: 1 # for each student
