# StudentSim's chess data. Give --data.path a monthly Lichess export; the hint needs Maia-2.
class_path: swim.LichessDataModule
init_args:
  knowledge_students: 0
  negated_share: 0
  choose: most_records
  students: 30
  pool_size: 100
  max_games: 2000
  moves_per_game: null
  max_train: 800
  max_held_out: 5000
  max_guided_held_out: 4000
  engine: {depth: 15}
  prompt: {hint: maia2}
  maia2_baseline: true
  batch_size: 256
  tasks_per_batch: null
