# The data of every recipe in this folder, so that all are evaluated on the same records.
class_path: swim.L2DataModule
init_args:
  students: 12
  outside_pool: 2
  pool_size: 60
  max_train: 4
  max_held_out: 2
  # Corrections are cheap to train on, and the model has to learn what is being asked.
  guided_share: 0.7
  max_guided_held_out: 12
  short_profile: true
  profile_every: 2
  excerpt_margin: 30
  prompt: {show_essay: false}
  batch_size: 16
  tasks_per_batch: 4
