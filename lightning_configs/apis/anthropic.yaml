# For swim.Prompted. Sends prompts, and any students' essays shown in them, to Anthropic. Set SWIM_API_KEY.
# This endpoint ignores seeds, so only the cache repeats a sampled text.
model:
  init_args:
    backbone: null
    api: {base_url: "https://api.anthropic.com/v1", model: claude-sonnet-4-6}
