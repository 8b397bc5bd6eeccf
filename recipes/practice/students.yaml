# Students who learn and forget, from a practice log. Without --data.path it reads a generated sample.
model:
  class_path: swim.SFT
  init_args:
    backbone: ../../lightning_configs/backbones/smollm2-135m.yaml
    evaluator: swim.PracticeLogEvaluator
    lr: 1.0e-3
    schedule: linear
    eval_temperature: 0
    max_new_tokens: 16
data:
  class_path: swim.PracticeLogDataModule
  init_args:
    students: 72
    val_share: 0.05
    # The language model meets a few answers of each student. The knowledge model learns from them all.
    pool_size: 250
    max_train: 4
    max_held_out: 24
    max_guided_held_out: 2
    batch_size: 16
    tasks_per_batch: 4
trainer:
  max_epochs: 1
  limit_val_batches: 0
