"""Preparing, freezing, the counters and the health check."""

import concurrent.futures
import subprocess
import sys
from dataclasses import replace

import pytest
from oracle import assert_rows, best, ints, tied_scores
from terminal import Terminal

import topk


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_what_is_prepared_runs_while_frozen(device, thaw):
    def call(scores, k):
        return topk.compat.sglang.fast_topk(scores, ints(*[600] * len(scores)), k)

    topk.prepare(lambda: call(tied_scores(1), 8), rows=(1, 4), k=(8, 100))
    topk.freeze()
    before = topk.counters()
    for rows, k in ((4, 100), (2, 9)):
        scores = tied_scores(rows)
        assert_rows(call(scores, k), [best(row, k, 0, 600) for row in scores])
    assert topk.counters() == replace(before, launches=before.launches + 2)

    with pytest.raises(topk.NotPreparedError, match="nan_low"):
        topk.select(scores, 3, nan="low", order="index")
    # A device that is opened later is frozen too.
    with pytest.raises(topk.NotPreparedError):
        topk.select(scores.cpu(), 3, device="emulator:sm_80")


def test_preparing_shows_progress_and_stops_on_ctrl_c(monkeypatch):
    monkeypatch.setenv("TOPK_CACHE_BYTES", "0")
    code = """if True:
        import numpy, topk
        call = lambda: topk.select(numpy.ones(9), 2)
        topk.prepare(call, rows=(1, 4096), columns=(1, 10**6), k=(1, 2048))"""
    with Terminal(sys.executable, "-c", code) as terminal:
        terminal.wait_for("topk: prepared")
        terminal.interrupt()


def test_an_interrupted_call_can_be_made_again(monkeypatch):
    monkeypatch.setenv("TOPK_CACHE_BYTES", "0")
    code = """if True:
        import numpy, signal, topk
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        call = lambda: topk.select(numpy.arange(9.0), 2).indices
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            topk.prepare(call, rows=(1, 4096), columns=(1, 10**6), k=(1, 2048))
        except KeyboardInterrupt:
            print("stopped", call())"""
    assert python(code) == "stopped [8 7]\n"


def test_a_long_emulated_launch_can_be_interrupted(monkeypatch):
    monkeypatch.setenv("TOPK_DEVICE", "emulator")
    code = """if True:
        import numpy, signal, time, topk
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        scores = numpy.broadcast_to(numpy.arange(50000.0), (100000, 50000))
        topk.prepare(lambda: topk.select(scores[:1], 5), rows=(100000, 100000))
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        begin = time.monotonic()
        try:
            topk.select(scores, 5)
        except KeyboardInterrupt:
            print(time.monotonic() - begin < 3)"""
    assert python(code) == "True\n"


def test_a_child_forked_while_a_thread_compiles_can_select(monkeypatch):
    monkeypatch.setenv("TOPK_CACHE_BYTES", "0")
    code = """if True:
        import numpy, os, signal, threading, time, topk
        call = lambda: topk.select(numpy.arange(9.0), 2).indices.tolist()
        threading.Thread(target=call).start()
        children = []
        for _ in range(5):
            children.append(os.fork())
            if children[-1] == 0:
                signal.alarm(60)
                os._exit(call() != [8, 7])
            time.sleep(0.01)
        print([os.waitpid(child, 0)[1] for child in children])"""
    assert python(code) == "[0, 0, 0, 0, 0]\n"


def test_a_bad_range_is_refused():
    with pytest.raises(ValueError, match="rows"):
        topk.prepare(lambda: None, rows=(4, 1))
    with pytest.raises(TypeError, match="columns"):
        topk.prepare(lambda: None, columns="many")


def test_a_second_process_finds_the_kernel_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOPK_CACHE_DIR", str(tmp_path))
    code = "import numpy, topk; topk.select(numpy.ones(9), 2); print(topk.counters())"
    assert python(code) == f"{topk.Counters(compiles=1, launches=1)}\n"
    assert python(code) == f"{topk.Counters(cache_hits=1, launches=1)}\n"


def test_threads_share_the_package(device):
    inputs = [tied_scores(2) for _ in range(8)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: topk.select(x, 20).indices, inputs)
    for scores, indices in zip(inputs, results, strict=True):
        assert_rows(indices, [best(row, 20) for row in scores])


def test_importing_loads_neither_torch_nor_the_compiler():
    loaded = python(
        "import sys, topk; print(*sys.modules, open('/proc/self/maps').read())"
    )
    assert "libtopk.so" in loaded
    assert not {"torch", "numpy"} & set(loaded.split())
    assert "libtopk-" not in loaded and "libcuda" not in loaded


def test_the_operator_is_registered_when_torch_compile_comes_first():
    code = """
import topk, torch
call = torch.compile(lambda x: topk.select(x, 1), fullgraph=True, backend="eager")
print(call(torch.tensor([1.0, 3.0, 2.0])).indices.item())
"""
    assert python(code) == "1\n"


def test_the_health_check_reports_a_lost_context(gpu):
    code = """
import contextlib, os, topk, torch
x = torch.zeros(8, device="cuda")
topk.select(x, 1)
topk.check_health()
with contextlib.suppress(RuntimeError):
    x[torch.tensor([99], device="cuda")].item()
try:
    topk.check_health()
except topk.ContextLostError as error:
    print(error, flush=True)
os._exit(0)
"""
    assert "restart" in python(code)


def test_an_old_jax_is_refused():
    pytest.importorskip("jax")
    code = """
import jax, topk
jax.__version_info__ = (0, 6, 2)
try:
    topk.select(jax.numpy.ones(3), 1)
except topk.Error as error:
    print(error)
"""
    assert "needs JAX 0.8 or later" in python(code)
