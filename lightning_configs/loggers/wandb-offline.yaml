# Keeps the W&B run on this machine even if you are logged in.
wandb:
  mode: offline
