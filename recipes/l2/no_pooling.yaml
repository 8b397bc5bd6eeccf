# The ablation without stage 1: each student's adapter starts from the bare model.
model:
  class_path: swim.Students
  init_args:
    backbone: ../../lightning_configs/backbones/smollm2-135m.yaml
    evaluator: swim.StudentEvaluator
    controls: []
    lr: 1.0e-3
    mean_over: texts # or the essays would drown out the corrections
    eval_temperature: 0.5
    max_new_tokens: 512
data: data.yaml
trainer:
  max_epochs: 1 # for each student
