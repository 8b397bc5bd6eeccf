model:
  init_args:
    sampler: swim.VLLMSampler
