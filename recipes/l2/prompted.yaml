# A baseline for `swim test`: a model that is only prompted. Add a --config from lightning_configs/apis/ for a hosted one.
model:
  class_path: swim.Prompted
  init_args:
    backbone: ../../lightning_configs/backbones/smollm2-135m.yaml
    evaluator: swim.StudentEvaluator
    eval_temperature: 0.5
    max_new_tokens: 512
data: data.yaml
