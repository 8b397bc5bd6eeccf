# The SWIM paper's prompting baselines, for `swim test`. Give --data.path.
# The six of them: --data.prompt.method naive, ctp or srlp, with --data.prompt.shots 0 or 5.
# For GPT or Claude in place of Qwen, add a --config from lightning_configs/apis/.
stages:
  verifier: ../verifier.yaml
model:
  class_path: swim.Prompted
  init_args:
    backbone: {name: Qwen/Qwen2.5-7B-Instruct}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    eval_temperature: 0
data:
  class_path: swim.AsapDataModule
  init_args:
    prompt: {class_path: swim.BaselinePrompter}
trainer:
  accelerator: gpu
  devices: 1
