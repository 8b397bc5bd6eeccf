name: Qwen/Qwen3-4B
quantization: nf4
lora_dropout: 0.05
