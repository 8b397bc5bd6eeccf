# StudentSim's stage 2, which ends within its 30 steps of warm-up. This is the rate that it reaches.
stages:
  pooled: pooled.yaml
model:
  class_path: swim.Students
  init_args:
    pooled: ${stages.pooled}
    evaluator: swim.StudentEvaluator
    lr: 5.0e-5
    warmup: 1
    weight_decay: 0.1
    eval_temperature: 0
    max_new_tokens: 256
    activation_checkpointing: true
data: # that of data.yaml, in smaller batches
  class_path: swim.L2DataModule
  init_args:
    students: 15
    pool_size: 200
    split_pool: true
    val_share: 0
    test_share: 0.3
    max_train: 58
    max_pooled: 31
    max_held_out: 26
    max_guided_held_out: 40
    max_span_words: null
    # As published: the prompt has words of the essay that is to be predicted.
    leak_keywords: true
    checker: {class_path: swim.LanguageTool}
    batch_size: 8
    tasks_per_batch: null
trainer:
  accelerator: gpu
  max_epochs: 3 # for each student
