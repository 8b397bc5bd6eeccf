# The positions of tutor_data.yaml, with labelled messages.
class_path: swim.ProbeDataModule
init_args:
  students: 12
  outside_pool: 2
  pool_size: 20
  max_games: 200
  max_train: 200
  max_held_out: 30
  max_guided_held_out: 12
  profile_every: 64
  engine: {depth: 10}
  prompt: {detail: brief, show_fen: false, hint: engine, hint_depth: 10}

  positions: {train: 240, val: 64, test: 200}
  max_positions: 48
  batch_size: 32
  tasks_per_batch: null
