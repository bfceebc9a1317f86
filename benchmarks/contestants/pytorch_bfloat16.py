"""PyTorch with autocast: products of bfloat16 numbers, and float32 weights."""

import torch

from . import pytorch


def prepare(workload, X, Y, threads):
    if not (workload.suits_bfloat16 and torch.cpu._is_avx512_bf16_supported()):
        return None
    return pytorch.prepare(workload, X, Y, threads, bfloat16=True)
