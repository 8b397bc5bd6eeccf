# As many machines and GPUs as torchrun was given.
trainer:
  accelerator: gpu
  strategy: ddp
  num_nodes: ${oc.decode:${oc.env:GROUP_WORLD_SIZE,1}}
  devices: ${oc.decode:${oc.env:LOCAL_WORLD_SIZE,1}}
