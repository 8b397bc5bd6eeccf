# The whole method on the bundled practice corpus: verifier, SFT, then GRPO.
stages:
  verifier: verifier.yaml
  sft: sft.yaml
model:
  class_path: swim.GRPO
  init_args:
    start: ${stages.sft}
    rewards:
      - class_path: swim.PAR
        init_args: {verifier: "${stages.verifier}", smooth: true}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 1.5e-4
    group_size: 8
    max_new_tokens: 160
    eval_samples: 4
data:
  class_path: swim.PracticeDataModule
  init_args:
    batch_size: 4
    tasks_per_batch: 1
    prompt: {levels: words, plan_length: true, length_spread: 0.5, level_guidance: 1.5, topic_guidance: 2.5}
trainer:
  max_steps: 28
  limit_val_batches: 0
