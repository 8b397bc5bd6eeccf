trainer:
  accelerator: cpu
  devices: 1
