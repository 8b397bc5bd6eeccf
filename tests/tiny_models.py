"""Random models of real architectures, small enough to train in a test, and made without the network."""

import csv
from functools import cache
from importlib.resources import files

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    DebertaV2Config,
    DebertaV2Model,
    Idefics3ImageProcessorPil,
    PreTrainedTokenizerFast,
    Qwen2VLImageProcessorPil,
    T5Config,
    T5ForConditionalGeneration,
)

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
VISION_MARKS = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 2048,
    "initializer_range": 0.1,
    "bos_token_id": None,
    "pad_token_id": None,
}


@cache
def practice_texts():
    with (files("swim.domains.essays") / "practice" / "essays.csv").open(encoding="utf-8") as table:
        return [row["text"] for row in csv.DictReader(table)]


@cache
def _vocabulary():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=768, special_tokens=specials, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(practice_texts(), trainer)
    return tokenizer.to_str()


def chat_tokenizer(template=TEMPLATE):
    tokenizer = Tokenizer.from_str(_vocabulary())
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<|im_end|>", pad_token="<|im_end|>", chat_template=template
    )


def write_chat_model(folder, architecture="llama", **overrides):
    tokenizer = chat_tokenizer()
    shape = SHAPE | {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id}
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **shape | overrides))
    for name, parameter in model.named_parameters():
        if "norm" in name or "bias" in name:  # left at one and zero, they would hide a layer that ignores them
            parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_model_with_tower(folder, architecture, text, tower, **options):
    """A vision-language model that swim shows no pictures to."""
    tokenizer = chat_tokenizer()
    tokenizer.add_tokens(["<image>"], special_tokens=True)
    text = SHAPE | {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id} | text
    tower = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2} | tower
    config = AutoConfig.for_model(architecture, text_config=text, vision_config=tower, **options)
    config.image_token_id = len(tokenizer) - 1
    torch.manual_seed(0)
    for part in (AutoModelForImageTextToText.from_config(config), tokenizer):
        part.save_pretrained(folder)
    return folder


def write_vision_model(folder, architecture):
    smol = architecture == "idefics3"
    marks = ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"] if smol else VISION_MARKS
    picture = "<image>" if smol else "".join(marks[:3])
    content = "{% if m.content is string %}{{ m.content }}{% else %}" + picture + "{{ m.content[1].text }}{% endif %}"
    tokenizer = chat_tokenizer(TEMPLATE.replace("{{ m.content }}", content))
    tokenizer.add_tokens(marks, special_tokens=True)
    ids = tokenizer.convert_tokens_to_ids(marks)
    text = SHAPE | {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id, "num_hidden_layers": 3}
    tower = {"hidden_size": 32, "intermediate_size": 32, "patch_size": 16, "initializer_range": 0.1}
    if smol:
        text["model_type"] = "llama"
        tower |= {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 512}
        options = {"image_token_id": ids[0], "scale_factor": 4, "pad_token_id": None}
        processor = Idefics3ImageProcessorPil(max_image_size={"longest_edge": 512})
    else:
        text["rope_parameters"] = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [6, 5, 5]}
        tower |= {"depth": 2, "num_heads": 2, "out_hidden_size": 64, "deepstack_visual_indexes": [0, 1]}
        names = ["vision_start_token_id", "image_token_id", "vision_end_token_id", "video_token_id"]
        options, processor = dict(zip(names, ids, strict=True)), Qwen2VLImageProcessorPil(patch_size=16)
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, text_config=text, vision_config=tower, **options)
    for part in (AutoModelForImageTextToText.from_config(config), tokenizer, processor):
        part.save_pretrained(folder)
    return folder


def write_t5(folder):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
    )
    tokenizer.decoder = decoders.Metaspace()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<pad>", "</s>", "<unk>"],
        initial_alphabet=list("0123456789:-"),
        show_progress=False,
    )
    # As in T5's own vocabulary, some numbers are one token and others several.
    tokenizer.train_from_iterator([*practice_texts(), *["1 2 3 nan"] * 100], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>", pad_token="<pad>").save_pretrained(folder)
    torch.manual_seed(0)
    config = T5Config(vocab_size=600, d_model=32, d_kv=8, d_ff=64, num_layers=2, num_heads=4, decoder_start_token_id=0)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


def write_deberta(folder):
    tokenizer = chat_tokenizer()
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    DebertaV2Model(DebertaV2Config(vocab_size=len(tokenizer), relative_attention=True, **shape)).save_pretrained(folder)
    return folder
