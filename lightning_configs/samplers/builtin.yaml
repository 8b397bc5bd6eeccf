model:
  init_args:
    sampler: swim.BuiltinSampler
