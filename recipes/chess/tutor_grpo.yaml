# A tutor trained against the pooled simulator. It trains the simulator, the SFT tutor and the probes first.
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
          student: &student
            class_path: swim.SimulatedPlayer
            init_args: {run: "${stages.simulator}"}
          gates: &gates
            class_path: swim.Gates
            init_args: {simulator: "${stages.simulator}", probes: "${stages.probes}"}
    evaluator:
      class_path: swim.TutorEvaluator
      init_args:
        student: *student
        gates: *gates
        other_students:
          prompted: {class_path: swim.PromptedPlayer}
    lr: 1.5e-4
    schedule: constant
    warmup: 0
    beta: 0
    group_size: 6
    max_new_tokens: 64
data: tutor_data.yaml
trainer:
  max_steps: 16
  limit_val_batches: 0
