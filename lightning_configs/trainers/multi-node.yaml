# Lightning's own launcher: run the command on each machine, with MASTER_ADDR, MASTER_PORT and its NODE_RANK set.
trainer:
  accelerator: gpu
  strategy: ddp
  num_nodes: 2
  devices: -1
