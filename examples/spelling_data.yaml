class_path: swim.SubjectDataModule
init_args:
  subject: spelling.Spelling
  path: spelling.csv
  students: 4
  batch_size: 16
