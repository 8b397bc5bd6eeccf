"""An NF4 model for vLLM: the trainer's own rounded weights, stored unpacked.

vLLM's NF4 is slow, and rounds differently, since it quantises the scales too.
"""

import sys
from pathlib import Path

import torch
from transformers import AutoProcessor

from swim.core.hardware import default_device, fastest_dtype
from swim.core.paths import Source
from swim.lm.backbone import Backbone
from swim.lm.weights import save_pretrained


def write_rounded(backbone: Backbone, device: torch.device, dtype: torch.dtype, folder: Path) -> Path:
    save_pretrained(backbone.load(device, dtype).dequantize(dtype), folder)
    processor = AutoProcessor.from_pretrained(backbone.name, revision=backbone.revision, trust_remote_code=False)
    processor.save_pretrained(folder)
    return folder


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("Usage: python -m swim.lm.samplers.rounded MODEL FOLDER")
    quantized = Backbone(Source(sys.argv[1]), quantization="nf4").pinned()
    write_rounded(quantized, default_device(), fastest_dtype(default_device()), Path(sys.argv[2]))
