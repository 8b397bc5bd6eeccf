name: Qwen/Qwen2.5-7B-Instruct
quantization: nf4
lora_dropout: 0.05
