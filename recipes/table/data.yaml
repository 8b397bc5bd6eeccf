# The data of both stages: a row for each answer, with the columns student, problem and answer.
class_path: swim.StudentTableDataModule
init_args:
  max_train: 100
  max_held_out: 30
  max_guided_held_out: 12
  pool_size: 100
