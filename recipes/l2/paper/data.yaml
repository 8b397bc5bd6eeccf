# StudentSim's L2 data. Give --data.path EFCAMDAT's error-coded CSV, and run LanguageTool on this machine.
class_path: swim.L2DataModule
init_args:
  students: 15
  choose: most_records
  pool_size: 200
  split_pool: true
  val_share: 0
  test_share: 0.3
  max_train: 58
  max_pooled: 31
  max_held_out: 26
  max_guided_held_out: 40
  max_span_words: null
  # As published: the prompt has words of the essay that is to be predicted.
  leak_keywords: true
  checker: {class_path: swim.LanguageTool}
  batch_size: 256
  tasks_per_batch: null
