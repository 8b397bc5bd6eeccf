# Add to tutor_grpo.yaml as a further --config: the same gates, and no student.
model:
  init_args:
    rewards:
      - class_path: swim.TutorReward
        init_args:
          student: null
          gates:
            class_path: swim.Gates
            init_args: {simulator: "${stages.simulator}", probes: "${stages.probes}"}
