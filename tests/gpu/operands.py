"""Operations on badly laid out operands, each above its remedy. A comment says what advice sees.

`operands.py time` prints, as JSON, how much faster each remedy is, by the slow one's line.
"""

import json
import sys

import torch
from tensors import microseconds, new
from torch.nn import functional

a, b, c = new(3072, 4096), new(4096, 3072), new(3072, 4096)
wide, tall, row = new(3072, 8192), new(8192, 3072), new(4096)
points, x, y = new(1 << 23, 3), new(1 << 23), new(1 << 23)
records, fields = new(1 << 21, 32), new(1 << 21, 4)
shifted = new(3072, 4097)
picks = torch.randint(8192, (4096,), device="cuda")
shuffle = torch.randint(4096, (3072, 4096), device="cuda")
image, weights = new(32, 64, 56, 56).half(), new(64, 64, 3, 3).half()
image_last = image.contiguous(memory_format=torch.channels_last)
weights_last = weights.contiguous(memory_format=torch.channels_last)

PAIRS = [
    lambda: torch.addcmul(a, c, b.t()),  # Input 3 is transposed
    lambda: torch.addcmul(a, c, shifted.view(-1)[: a.numel()].view_as(a)),
    lambda: wide[:, ::2].fill_(1),  # writes is a slice with a step, such as t[..., ::2]
    lambda: c.fill_(1),
    lambda: points[:, 0] * points[:, 1],  # The same goes for input 2
    lambda: x * y,
    lambda: records[:, :4].exp(),  # narrow slice, 4 elements
    lambda: fields.exp(),
    lambda: shifted[:, 1:] * 2,  # misaligned view
    lambda: a * 2,
    lambda: wide[:, picks],  # source is indexed along its innermost
    lambda: tall[picks],
    lambda: wide.index_add_(1, picks, a),  # writes is indexed along its innermost
    lambda: tall.index_add_(0, picks, b),
    lambda: torch.stack([a, c], -1),  # joins along an inner dimension
    lambda: torch.stack([a, c]),
    lambda: functional.softmax(a, 0),  # softmax runs along a dimension that is not the last
    lambda: functional.softmax(b, -1),
    lambda: functional.conv2d(image, weights, padding=1),  # convert between NCHW and NHWC
    lambda: functional.conv2d(image_last, weights_last, padding=1),
]
SOUND = [
    lambda: a + row,
    lambda: a.t() * 2,
    lambda: x[1:] - x[:-1],
    lambda: a.gather(1, shuffle),
    lambda: points.sum(1),
    lambda: a.sum(0),
    lambda: functional.pad(a, (1, 1)),
    lambda: functional.max_pool2d(image, 2),
    lambda: image.transpose(1, 2).contiguous(),
]

if sys.argv[1:] == ["time"]:
    pairs = zip(PAIRS[::2], PAIRS[1::2])
    gains = {s.__code__.co_firstlineno: microseconds(s) / microseconds(fixed) for s, fixed in pairs}
    print(json.dumps(gains))
else:
    for work in PAIRS + SOUND:
        for _ in range(5):
            work()
    torch.cuda.synchronize()
