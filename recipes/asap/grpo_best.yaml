# The paper's Qwen3-4B, with the verifier, rewards and decoding that did best on a small model. Give --data.path.
stages:
  verifier: ../asap-small/linear.yaml
  sft: sft_best.yaml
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
    lr: 1.0e-5
    warmup: 0.03
    activation_checkpointing: true
data:
  class_path: swim.AsapDataModule
  init_args:
    batch_size: 4
    prompt:
      levels: words
      plan_length: true
      length_spread: 0.5
      level_guidance: 1.5
      topic_guidance: 0.75
      rollout_topic_guidance: 2.5
trainer:
  accelerator: gpu
  devices: 1
  max_epochs: 1
  limit_val_batches: 0
