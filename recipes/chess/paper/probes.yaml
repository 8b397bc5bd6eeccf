# StudentSim's style and perception heads.
stages:
  simulator: pooled.yaml
model:
  class_path: swim.Probes
  init_args:
    simulator: ${stages.simulator}
    lr: 1.0e-3
    weight_decay: 0.01
data: probe_data.yaml
trainer:
  accelerator: gpu
  max_epochs: 100
  limit_val_batches: 0
