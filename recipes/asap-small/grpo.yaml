# swim's best method on ASAP's source-based tasks, with models that two cores can train. Give --data.path.
stages:
  verifier: linear.yaml
  sft: sft.yaml
model:
  class_path: swim.GRPO
  init_args:
    start: ${stages.sft}
    rewards:
      - class_path: swim.PAR
        init_args: {verifier: "${stages.verifier}", smooth: true}
      - class_path: swim.Realism
        init_args: {weight: 0.2}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 3.0e-4
    schedule: constant
    warmup: 0
    beta: 0
    group_size: 6
data:
  class_path: swim.AsapDataModule
  init_args:
    tasks: [3, 4, 5, 6]
    batch_size: 6
    max_eval: 870
    prompt:
      levels: words
      passage: false
      plan_length: true
      length_spread: 0.5
      level_guidance: 1.5
      topic_guidance: 0.75
      rollout_topic_guidance: 2.5
trainer:
  max_steps: 15
  limit_val_batches: 0
