# Probes for a message's style and false claims, on the pooled simulator, which is trained first.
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
  max_epochs: 20
  limit_val_batches: 0
