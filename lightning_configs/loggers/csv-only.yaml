wandb:
  mode: disabled
