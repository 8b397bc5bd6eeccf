# StudentSim's tutor RL, with its reward as published. It trains the adapter, where the paper trains every weight at 1e-6.
stages:
  simulator: pooled.yaml
  sft: tutor_sft.yaml
  probes: probes.yaml
model:
  class_path: swim.GRPO
  init_args:
    start: ${stages.sft}
    rewards:
      - class_path: swim.TutorReward
        init_args:
          formula: published
          student: &student
            class_path: swim.SimulatedPlayer
            init_args: {run: "${stages.simulator}", profile: false}
          gates: &gates
            class_path: swim.Gates
            init_args: {simulator: "${stages.simulator}", probes: "${stages.probes}", profile: false}
    evaluator:
      class_path: swim.TutorEvaluator
      init_args: {student: *student, gates: *gates}
    lr: 1.0e-5
    schedule: constant
    warmup: 0
    beta: 0.01
    group_size: 4
    max_new_tokens: 512
    activation_checkpointing: true
data: rl_data.yaml
trainer:
  accelerator: gpu
  max_steps: 20
  limit_val_batches: 0
