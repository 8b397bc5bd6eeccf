# StudentSim's RL episodes: one preferred style, which the prompt does not name.
class_path: swim.ChessTutorDataModule
init_args:
  knowledge_students: 0
  negated_share: 0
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

  positions: {train: 5000, val: 250, test: 500}
  tutor_prompt: {image_size: 448, moves: 10, shuffle: true}
  styles: [socratic]
  untagged: 1.0
  batch_size: 112
  tasks_per_batch: null
