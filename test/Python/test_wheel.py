"""The wheel that TOPK_WHEEL names, in an environment that holds nothing else."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

LOGITS = Path(__file__).parents[2] / "examples" / "gpt2-logits.npy"

# Ours, and those of a minimal Debian.
SYSTEM = {"c", "m", "z", "zstd", "gcc_s", "stdc++", "topk"}


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel():
    if "TOPK_WHEEL" not in os.environ:
        pytest.skip("TOPK_WHEEL names no wheel")
    return Path(os.environ["TOPK_WHEEL"])


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("clean")
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin" / "python"]
    output(*pip, "install", "--no-index", wheel, env={})
    return prefix


def test_it_is_small(wheel):
    assert wheel.stat().st_size < 60e6


def test_the_package_imports_and_is_typed(prefix):
    code = "import topk; print(topk.__path__[0])"
    package = Path(output(prefix / "bin" / "python", "-c", code, env={}).strip())
    assert package.is_relative_to(prefix) and (package / "py.typed").exists()


def test_the_command_selects(prefix, tmp_path):
    command = [prefix / "bin" / "topk", "select", LOGITS, "-k", "1", "--check"]
    assert "6342" in output(*command, env={"TOPK_CACHE_DIR": str(tmp_path)})


def test_it_needs_only_the_systems_libraries(prefix):
    (package,) = prefix.glob("lib/*/site-packages/topk")
    dynamic = output("readelf", "-d", package / "bin" / "topk", *package.rglob("*.so"))
    needed = set(re.findall(r"Shared library: \[lib(.*?)\.so", dynamic))
    assert "topk" in needed and needed <= SYSTEM
