# The whole method on ASAP's source-based tasks, with models that two cores can train. Give --data.path.
stages:
  verifier: verifier.yaml
  sft: sft.yaml
model:
  class_path: swim.GRPO
  init_args:
    start: ${stages.sft}
    rewards:
      - class_path: swim.PAR
        init_args: {verifier: "${stages.verifier}"}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 2.0e-4
data:
  class_path: swim.AsapDataModule
  init_args:
    tasks: [3, 4, 5, 6]
    batch_size: 8
    max_eval: 400
    prompt: {levels: words, plan_length: true}
trainer:
  max_steps: 12
  limit_val_batches: 0
