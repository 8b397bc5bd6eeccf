model:
  init_args:
    sampler:
      class_path: swim.VLLMServerSampler
      init_args: {base_url: "http://localhost:8000/v1"}
