"""Launches on the stand-in from Python: launcher.py JOB. A comment names each launch's line."""

import ctypes
import gc
import os
import signal
import sys
import threading
import time

cuda = ctypes.CDLL("libcuda.so.1")
cuda_with_gil = ctypes.PyDLL("libcuda.so.1")
context, module, kernel, stream, graph, runnable, memory = (ctypes.c_void_p() for _ in range(7))
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoadData(ctypes.byref(module), None)
cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"fill")
cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4096))
arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))

LIBRARY = """
def launch(blocks=1, driver=cuda):
    assert driver.cuLaunchKernel(kernel, blocks, 1, 1, 32, 1, 1, 0, stream, arguments, None) == 0
"""
ENGINE = """
def backward(blocks):
    def work():
        ctypes.CDLL(None).prctl(15, b"pt_autograd_0")
        cuda.cuCtxSetCurrent(context)
        launch(blocks)
    cuda.cuDevicePrimaryCtxGetState(0, ctypes.byref(ctypes.c_int()), ctypes.byref(ctypes.c_int()))
    worker = threading.Thread(target=work)
    worker.start()
    worker.join()
"""
exec(compile(LIBRARY, "/env/lib/site-packages/library.py", "exec"))
exec(compile(ENGINE, "/env/lib/site-packages/torch/autograd/graph.py", "exec"))
launch, backward = globals()["launch"], globals()["backward"]


class Built:
    def __init__(self):
        launch(3)  # constructor


def 生成():
    yield launch(2)  # generator


def lines():
    for _ in range(20):  # enough for the interpreter to specialise the calls
        launch(1)  # plain
        launch(1, cuda_with_gil)  # holding the GIL
        next(生成())
        Built()


def cells():
    """Code that is freed at once, so the next has the same addresses."""
    for number in range(1, 21):
        exec(compile("\n" * (number % 2) + f"launch({number})", f"/cells/é{number}.py", "exec"))


def graphs():
    cuda.cuStreamCreate(ctypes.byref(stream), 1)
    cuda.cuStreamBeginCapture_v2(stream, 0)
    launch(1)  # first node
    launch(1)  # second node
    cuda.cuStreamEndCapture(stream, ctypes.byref(graph))
    cuda.cuGraphInstantiateWithFlags(ctypes.byref(runnable), graph, ctypes.c_ulonglong(0))
    cuda.cuGraphLaunch(runnable, stream)  # replay


def passes():
    backward(1)  # first pass
    backward(2)  # second pass


def work(launches, driver):
    cuda.cuCtxSetCurrent(context)
    for _ in range(launches):
        launch(1, driver)  # worker


def allocate(stop):
    while not stop.is_set():
        cycle = [compile("1", "junk", "eval") for _ in range(20)]
        cycle.append(cycle)
        gc.collect(0)


def threads():
    sys.setswitchinterval(1e-5)
    stop = threading.Event()
    drivers = [cuda, cuda_with_gil] * 2
    workers = [threading.Thread(target=work, args=(300, driver)) for driver in drivers]
    for thread in [threading.Thread(target=allocate, args=(stop,)), *workers]:
        thread.start()
    for worker in workers:
        worker.join()
    stop.set()


def held():
    """The GIL's holder waits, without letting go, for a launch on another thread to return."""
    libc, libc_with_gil = ctypes.CDLL(None), ctypes.PyDLL(None)
    helper = ctypes.CDLL(os.environ["HELPER"])
    steps = [ctypes.create_string_buffer(64) for _ in range(3)]
    for step in steps:
        libc.sem_init(step, 0, 0)

    def run():
        cuda.cuCtxSetCurrent(context)
        helper.launch_between(*steps, kernel, arguments)  # while another holds the GIL

    threading.Thread(target=run).start()
    libc.sem_wait(steps[0])
    libc_with_gil.sem_post(steps[1])
    libc_with_gil.sem_wait(steps[2])


class Late:
    def __del__(
        self, call=cuda.cuLaunchKernel, given=(kernel, 7, 1, 1, 32, 1, 1, 0, None, arguments, None)
    ):
        call(*given)


def leave():
    """Daemon threads go on launching through the exit, from C, and so does a destructor."""
    global late
    late = Late()
    helper = ctypes.CDLL(os.environ["HELPER"])
    for _ in range(2):
        threading.Thread(
            target=helper.launch_forever, args=(context, kernel, arguments), daemon=True
        ).start()
    time.sleep(0.05)


def children():
    signal.signal(signal.SIGCHLD, lambda *_: print("a child has ended"))
    ctypes.CDLL(os.environ["HELPER"]).launch_once(kernel, arguments)
    for _ in range(300):
        time.sleep(0.001)
        try:
            print("there is a child", os.waitpid(-1, os.WNOHANG))
        except ChildProcessError:
            pass


globals()[sys.argv[1]]()
