# The data of every recipe in this folder, so that all are evaluated on the same records.
class_path: swim.LichessDataModule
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
  # A FEN would double the prompt. This small model chooses from the hint and the player's earlier moves instead.
  prompt: {detail: brief, show_fen: false, hint: engine, hint_depth: 10}
  batch_size: 16
