# A 135M simulator for ASAP. Give --data.path; grpo.yaml narrows it to tasks 3 to 6.
stages:
  verifier: linear.yaml
model:
  class_path: swim.SFT
  init_args:
    backbone: {name: HuggingFaceTB/SmolLM2-135M-Instruct, lora_rank: 32}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 1.5e-3
    schedule: linear
    warmup: 0.03
data:
  class_path: swim.AsapDataModule
  init_args:
    batch_size: 8
    prompt:
      levels: words
      # The model learns the passage from the essays, in a third of the time that reading it takes.
      passage: false
      plan_length: true
      length_spread: 0.5
      level_guidance: 1.5
      topic_guidance: 2.5
trainer:
  max_steps: 300
  limit_val_batches: 0
