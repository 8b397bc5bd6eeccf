# GRPO with a DataModule and a reward of your own. Run it from this folder, and give --data.path.
stages:
  verifier: recipes/asap-small/linear.yaml
  sft: recipes/sft.yaml
model:
  class_path: swim.GRPO
  init_args:
    start: ${stages.sft}
    rewards:
      - class_path: swim.PAR
        init_args: {verifier: "${stages.verifier}"}
      - class_path: variety_reward.Variety
        init_args: {words: 3, weight: 0.2}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    lr: 2.0e-4
    max_new_tokens: 160
data:
  class_path: folder_data.FolderDataModule
  init_args:
    prompt: {levels: words, plan_length: true}
trainer:
  max_steps: 24
  limit_val_batches: 0
