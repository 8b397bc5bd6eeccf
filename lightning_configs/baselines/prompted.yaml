# After an essay SFT recipe, this turns it into a prompting baseline with the same data, model and verifier.
model:
  class_path: swim.Prompted
  init_args:
    evaluator:
      class_path: swim.ProfileAlignment
      init_args: {verifier: "${stages.verifier}"}
data:
  init_args:
    prompt:
      class_path: swim.BaselinePrompter
      init_args: {passage: true, plan_length: false, level_guidance: 0, topic_guidance: 0}
