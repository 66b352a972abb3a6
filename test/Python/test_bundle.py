"""`topk.load_bundle`, which lets a process serve with no compiler."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import pytest

import topk

COMMAND = Path(topk.__file__).parent / "bin" / "topk"
SAVED = Path(__file__).parent / "Inputs" / "double.mlir"

SERVER = """if True:
    import numpy, sys, topk
    x = numpy.array([[3, 90, 0, 7], [5, 1, 60, 2]], "float32")
    try:
        topk.sample(x)
    except topk.Error:
        print("no compiler")
    *bundles, saved = sys.argv[1:]
    for bundle in bundles:
        topk.load_bundle(bundle)
    # The first device was open before the bundles came, and the second was not.
    for device in ("emulator", "emulator:sm_90"):
        print(topk.sample(x, device=device), topk.select(x, 2, device=device).values[0])
    doubled = numpy.empty_like(x)
    topk.load(saved)(x, doubled)
    print(doubled[1], topk.counters().compiles, topk.counters().bundle_loads)"""


def name_of_what_is_missing(call):
    """As the manual finds the program that a call needs."""
    topk.freeze()
    with pytest.raises(topk.NotPreparedError) as missing:
        call()
    return re.search(r"sample\(.*?\)", str(missing.value))[0]


def without_compiler(folder):
    """An environment whose libtopk has no compiler beside it, and which emulates."""
    maps = Path("/proc/self/maps").read_text()
    library = Path(re.search(r"/\S*/libtopk\.so\S*", maps)[0])
    for name in ("libtopk-emulator.so", "libtopk-cpu.so"):
        (folder / name).symlink_to(library.parent / name)
    copy = shutil.copy(library, folder)
    return os.environ | {"LD_PRELOAD": copy, "TOPK_CACHE_BYTES": "0", "TOPK_DEVICE": "emulator"}


def test_bundles_serve_every_device_with_no_compiler(tmp_path, thaw):
    rows = numpy.zeros((2, 4), "float32")
    sampler = name_of_what_is_missing(
        lambda: topk.sample(rows, device="emulator:sm_86")
    )
    programs = (["--program", sampler], ["-k2", "--order=value", "--values"], [SAVED])
    bundles = [tmp_path / f"{number}.bundle" for number in range(3)]
    for program, bundle in zip(programs, bundles, strict=True):
        shapes = ["--rows=2", "--cols=4", "--arch=sm_90", "--emulator"]
        subprocess.run(
            [COMMAND, "compile", *program, *shapes, "-o", bundle], check=True
        )
    done = subprocess.run(
        [sys.executable, "-c", SERVER, *bundles, SAVED],
        env=without_compiler(tmp_path),
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == [
        "no compiler",
        *["[1 2] [90.  7.]"] * 2,
        "[ 10.   2. 120.   4.] 0 5",
    ], done.stderr


def test_what_is_no_bundle_is_refused_and_forgotten(tmp_path):
    with pytest.raises(ValueError, match=r"double\.mlir: .*bundle"):
        topk.load_bundle(SAVED)
    with pytest.raises(FileNotFoundError):
        topk.load_bundle(tmp_path / "absent.bundle")
    empty = numpy.zeros((0, 4), "float32")
    assert topk.select(empty, 1, device="emulator:sm_89").indices.shape == (0, 1)
