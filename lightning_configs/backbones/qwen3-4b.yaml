name: Qwen/Qwen3-4B
