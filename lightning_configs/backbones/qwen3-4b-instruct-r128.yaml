name: Qwen/Qwen3-4B-Instruct-2507
lora_rank: 128
lora_alpha: 256
lora_dropout: 0.05
