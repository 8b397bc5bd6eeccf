# For swim.Prompted. Sends prompts, and any students' essays shown in them, to OpenAI. Set SWIM_API_KEY.
model:
  init_args:
    backbone: null
    api: {base_url: "https://api.openai.com/v1", model: gpt-5.4}
