# Every GPU of this machine. Batches keep their size and are divided among them.
trainer:
  accelerator: gpu
  devices: -1
  strategy: ddp
