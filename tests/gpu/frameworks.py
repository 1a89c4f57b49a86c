"""Small jobs in the Python frameworks, each of which prints its result: frameworks.py NAME."""

import sqlite3
import sys


def torch_features():
    import torch

    torch.manual_seed(0)
    a = torch.randn(1024, 1024, device="cuda")
    with torch.cuda.nvtx.range("cublas"):
        print(
            f"{(a @ a).abs().mean().item():.3f}",
            f"{(a.bfloat16() @ a.bfloat16()).float().abs().mean().item():.1f}",
        )
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        b = (a + 1).relu()
    with torch.cuda.nvtx.range("graph"):
        graph.replay()
    print(
        f"{b.sum().item():.0f}",
        sqlite3.connect(":memory:").execute("SELECT sqlite_version()").fetchone(),
    )


def torch_compile():
    import torch

    torch.manual_seed(0)
    function = torch.compile(lambda x: (x.sin() * x).sum(dim=0))
    print(f"{function(torch.randn(512, 512, device='cuda')).sum().item():.1f}")


def torch_profiler():
    import torch

    a = torch.ones(1 << 16, device="cuda")
    with torch.profiler.profile() as profile:
        a = a + 1
        torch.cuda.synchronize()
    print((a + 1).sum().item(), any(event.name == "aten::add" for event in profile.events()))


def triton_kernel():
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def every_other(source, target):
        index = tl.program_id(0) * 128 + tl.arange(0, 128)
        tl.store(target + index, tl.load(source + index * 2))

    source, target = torch.arange(8192.0, device="cuda"), torch.empty(4096, device="cuda")
    every_other[(32,)](source, target)
    print(target.sum().item())


def jax_function():
    import jax

    x = jax.numpy.ones((256, 256))
    print(jax.jit(lambda v: (v.T * 2 + v).sum())(x))


def cupy_kernel():
    import cupy

    print(cupy.arange(1 << 16, dtype=cupy.float32)[::2].max())


def cupy_raw_kernel():
    import cupy

    code = """extern "C" __global__ void every_third(const float *in, float *out) {
        out[threadIdx.x] = in[3 * threadIdx.x];
    }"""
    kernel = cupy.RawKernel(code, "every_third", options=("-lineinfo",))
    source, target = cupy.ones(768, cupy.float32), cupy.ones(256, cupy.float32)
    kernel((1,), (256,), (source, target))
    print(target.get().sum())


def torch_threads():
    """Threads launch, allocate and hold the GIL, beside autograd's own."""
    import threading

    import torch

    def train(steps):
        weights = torch.ones(4096, device="cuda", requires_grad=True)
        for step in range(steps):
            (weights * torch.ones(1 + step % 7, 4096, device="cuda")).sum().backward()
            sum(len(str(n)) for n in range(2000))

    threads = [threading.Thread(target=train, args=(30,)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print("done")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
