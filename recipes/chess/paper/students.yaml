# StudentSim's stage 2, which ends within its 30 steps of warm-up. This is the rate that it reaches.
stages:
  pooled: pooled.yaml
model:
  class_path: swim.Students
  init_args:
    pooled: ${stages.pooled}
    evaluator: swim.StudentEvaluator
    lr: 2.0e-5
    warmup: 1
    weight_decay: 0.1
    eval_temperature: 0
    max_new_tokens: 32
    activation_checkpointing: true
data: data.yaml
trainer:
  accelerator: gpu
  max_epochs: 3 # for each student
