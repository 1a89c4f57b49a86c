"""What the PyTorch scripts of test_callers.py share."""

import torch

torch.manual_seed(0)


def new(*shape):
    return torch.randn(*shape, device="cuda")


def microseconds(work):
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    work()
    torch.cuda._sleep(2_000_000)  # so that the launches queue up, and the host's time is left out
    start.record()
    for _ in range(20):
        work()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) * 50
