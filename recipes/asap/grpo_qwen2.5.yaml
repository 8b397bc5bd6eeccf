# The SWIM paper's GRPO of Qwen2.5-7B-Instruct. Give --data.path.
stages:
  verifier: verifier.yaml
  sft: sft_qwen2.5.yaml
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
    lr: 1.0e-5
    warmup: 0.03
    group_size: 4
    eval_temperature: 0
    activation_checkpointing: true
data:
  class_path: swim.AsapDataModule
  # Four prompts with four essays each: the paper's batch of 16.
  init_args: {batch_size: 4}
trainer:
  accelerator: gpu
  devices: 1
  max_epochs: 1
  limit_val_batches: 0
