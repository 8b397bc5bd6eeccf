name: Qwen/Qwen3-VL-8B-Instruct
lora_rank: 32
lora_alpha: 64
lora_dropout: 0.05
