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
        init_args: {verifier: "${stages.verifier}"}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 2.0e-4
    max_new_tokens: 160
    eval_samples: 4
data:
  class_path: swim.PracticeDataModule
  init_args:
    batch_size: 8
    prompt: {levels: words, plan_length: true}
trainer:
  max_steps: 24
  limit_val_batches: 0
