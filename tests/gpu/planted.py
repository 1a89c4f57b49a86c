"""Four layout mistakes among costlier sound lines, each named by its comment.

`planted.py time` prints, as JSON, how much faster each mistake's line is after its advice.
"""

import json
import sys

import torch
from tensors import microseconds, new
from torch.nn import functional

torch.backends.cuda.matmul.allow_tf32 = True


a, b, weights = new(4096, 4096), new(4096, 4096), new(4096, 4096)
wide, large = new(4096, 16384), new(8192, 16384)
images = new(64, 64, 64, 64)
picks = torch.randperm(16384, device="cuda")[:4096]


def step():
    product = a @ weights  # sound
    total = a + b.t()  # transposed
    active = torch.relu(large)  # sound
    scaled = wide[:, ::4] * 2  # stepped
    chances = functional.softmax(large, dim=-1)  # sound
    picked = wide.index_select(-1, picks)  # gathered
    sums = (large * active).sum(dim=1)  # sound
    for _ in range(2):
        pixels = images.permute(0, 2, 3, 1).contiguous()  # permuted
    return sum(
        float(each.flatten()[0]) for each in (product, total, scaled, chances, picked, sums, pixels)
    )


def speedups():
    b_turned, every_fourth, tall = (
        b.t().contiguous(),
        wide[:, ::4].contiguous(),
        wide.t().contiguous(),
    )
    channels_last = images.permute(0, 2, 3, 1).contiguous()
    pairs = {
        "transposed": (lambda: a + b.t(), lambda: a + b_turned),
        "stepped": (lambda: wide[:, ::4] * 2, lambda: every_fourth * 2),
        "gathered": (lambda: wide.index_select(-1, picks), lambda: tall.index_select(0, picks)),
        "permuted": (lambda: images.permute(0, 2, 3, 1).contiguous(), channels_last.clone),
    }
    return {name: microseconds(slow) / microseconds(fixed) for name, (slow, fixed) in pairs.items()}


if sys.argv[1:] == ["time"]:
    print(json.dumps(speedups()))
else:
    print(f"{sum(step() for _ in range(5)):.2f}")
