# The episodes of every tutor recipe in this folder. The simulator's stage takes the first group of options.
class_path: swim.ChessTutorDataModule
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
  # A quarter of the pixels that SmolVLM was made for, at a fifth of the cost.
  tutor_prompt: {image_size: 256, show_board: false, moves: 3}
  batch_size: 8
  tasks_per_batch: 2
