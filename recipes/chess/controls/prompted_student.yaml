# Add to tutor_grpo.yaml as a further --config: the same gates, and a student that is only prompted.
model:
  init_args:
    rewards:
      - class_path: swim.TutorReward
        init_args:
          student:
            class_path: swim.PromptedPlayer # for a hosted one, add init_args: {api: {base_url: ..., model: ...}}
          gates:
            class_path: swim.Gates
            init_args: {simulator: "${stages.simulator}", probes: "${stages.probes}"}
