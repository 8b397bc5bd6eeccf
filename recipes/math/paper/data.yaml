# StudentSim's math data. Give --data.path FoundationalASSIST's folder.
class_path: swim.MathDataModule
init_args:
  knowledge_students: 0
  negated_share: 0
  choose: most_records
  students: 15
  pool_size: 200
  split_pool: true
  context_attempts: 10
  max_train: 123
  max_pooled: 94
  max_guided_held_out: 1000
  history: full
  # As published. These choices can give the answer away: see docs/math.md.
  choices: with_answer
  prompt: {order: profile_first, show_choices: lettered}
  batch_size: 256
  tasks_per_batch: null
