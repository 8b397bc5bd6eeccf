# The data of every recipe in this folder, so that all are evaluated on the same records.
class_path: swim.MathDataModule
init_args:
  students: 18
  outside_pool: 3
  pool_size: 80
  test_share: 0.33
  max_train: 12
  max_held_out: 8
  max_guided_held_out: 9
  # Problems repeat, so a model could learn their keys and seem to follow guidance.
  held_out_problems: 0.5
  batch_size: 16
  tasks_per_batch: 4
