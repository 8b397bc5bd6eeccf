# The untrained 135M model on the tasks of ../sft.yaml, for `swim test`. Give --data.path.
# The six baselines: --data.prompt.method naive, ctp or srlp, with --data.prompt.shots 0 or 5.
stages:
  verifier: ../linear.yaml
model:
  class_path: swim.Prompted
  init_args:
    backbone: {name: HuggingFaceTB/SmolLM2-135M-Instruct}
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
    max_new_tokens: 384
data:
  class_path: swim.AsapDataModule
  init_args:
    tasks: [3, 4, 5, 6]
    max_eval: 200
    # Unlike a trained model, this one has to be shown the passage.
    prompt:
      class_path: swim.BaselinePrompter
      init_args: {levels: words, passage: true}
