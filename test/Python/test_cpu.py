"""What is particular to the CPU: its threads, its memory and its processor's state."""

import concurrent.futures
import mmap
import os
import subprocess
import sys

import numpy
import pytest
import torch

import topk

LONG = 2**21


def run(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", "if True:" + code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_it_gives_the_emulators_bits():
    torch.manual_seed(1)
    logits = 3 * torch.randn(3, 5000)
    settings = {"top_p": 0.9, "temperature": 0.7, "seeds": torch.arange(3)}
    native, emulated = (
        topk.sample(logits, **settings, offsets=4, logprobs=2, device=device)
        for device in ("cpu", "emulator")
    )
    for name in ("tokens", "logprobs", "ranks", "top_tokens", "top_logprobs"):
        assert torch.equal(getattr(native, name), getattr(emulated, name)), name


@pytest.mark.parametrize("threads", [1, 3])
def test_a_launch_takes_the_threads_that_it_is_given(threads):
    done = run(
        f"""
        import numpy, os, topk
        count = lambda: len(os.listdir("/proc/self/task"))
        x = numpy.arange({LONG}, dtype="float32")
        topk.prepare(lambda: topk.select(x[:9], 2), columns={LONG})
        before = count()
        print(topk.select(x, 2).indices.tolist(), count() - before)""",
        TOPK_CPU_THREADS=str(threads),
    )
    assert done.stdout == f"{[LONG - 1, LONG - 2]} {threads - 1}\n", done.stderr


@pytest.mark.parametrize("threads", ["0", "-2", "many", "1025"])
def test_a_bad_number_of_threads_is_refused(threads):
    code = "import numpy, topk; topk.select(numpy.ones(9), 2)"
    assert "TOPK_CPU_THREADS must be" in run(code, TOPK_CPU_THREADS=threads).stderr


def test_a_child_forked_during_launches_has_threads_of_its_own():
    done = run(
        f"""
        import numpy, os, signal, threading, topk
        x = numpy.arange({LONG}, dtype="float32")
        call = lambda: topk.select(x, 2).indices.tolist()
        expected, stop = call(), threading.Event()
        def keep_busy():
            while not stop.is_set():
                call()
        threading.Thread(target=keep_busy).start()
        statuses = []
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(call() != expected or len(os.listdir("/proc/self/task")) != 3)
            statuses.append(os.waitpid(child, 0)[1])
        stop.set()
        print(statuses)""",
        TOPK_CPU_THREADS="3",
    )
    assert done.stdout == f"{[0] * 10}\n", done.stderr


def test_callers_may_compete_for_the_threads():
    x = numpy.arange(LONG, dtype="float32")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda i: topk.select(x[:-i], 2).indices[0], range(1, 41))
    assert list(found) == [LONG - 1 - i for i in range(1, 41)]


def test_a_thread_that_flushes_subnormals_still_tells_them_apart():
    tiny = numpy.array([1, 3, 0, 2] * 50, "int32").view("float32")
    assert torch.set_flush_denormal(True)
    try:
        found = topk.select(tiny, 51).indices
        assert (tiny * 1).max() == 0, "the thread's own setting is back"
    finally:
        torch.set_flush_denormal(False)
    assert found.tolist() == [*range(1, 200, 4), 3]


@pytest.mark.parametrize("columns", [5, 100, 1001, 20_003])
def test_no_vector_reads_past_a_row(columns):
    """The scores end where their file does, and any page beyond that faults."""
    size = -(-4 * columns // mmap.PAGESIZE) * mmap.PAGESIZE
    with open(os.memfd_create("scores"), "r+b") as file:
        file.truncate(size + mmap.PAGESIZE)
        memory = mmap.mmap(file.fileno(), 0)
        file.truncate(size)
    x = numpy.frombuffer(memory, "float32", columns, size - 4 * columns)
    x[:] = numpy.arange(columns)
    assert topk.select(x, 2).indices.tolist() == [columns - 1, columns - 2]
