# Under srun, with --ntasks-per-node set to the GPUs of a node.
trainer:
  accelerator: gpu
  strategy: ddp
  num_nodes: ${oc.decode:${oc.env:SLURM_NNODES,1}}
  devices: ${oc.decode:${oc.env:SLURM_NTASKS_PER_NODE,1}}
