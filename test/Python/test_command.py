"""The command beside the libraries that make its files, and on a terminal."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
import torch
from terminal import Terminal

import topk

COMMAND = Path(topk.__file__).parent / "bin" / "topk"

SCORES = np.array([[[3, 96, 0, 7]], [[5, 1, 64, 2]]])
INDICES = np.array([[[1, 3, 0]], [[2, 0, 3]]])
VALUES = np.take_along_axis(SCORES, INDICES, -1)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments, status=0):
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def top3(*arguments, status=0):
    return command("select", "-k", "3", *arguments, status=status)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_in_and_out(save):
    scores = np.asfortranarray(SCORES.astype(">f4"))
    save("x.npz", größe=scores, starts=[[1], [0]], lengths=[[3], [3]])
    bounds = ["--starts", "x.npz", "--lengths", "x.npz"]
    top3("x.npz", "--tensor", "größe", *bounds, "-o", "y.npz", "--values", "y.npz")
    with np.load("y.npz") as result:
        assert result["indices"].tolist() == [[[1, 3, 2]], [[2, 0, 1]]]
        assert result["values"].tolist() == [[[96, 7, 0]], [[64, 5, 1]]]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("uint16", []),
        ("int8", []),
        ("bfloat16", []),
        ("float8_e5m2", []),
        ("float8_e4m3fn", ["--dtype", "f8e4m3"]),
    ],
)
def test_types_survive_every_format(name, flags):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    np.save("x.npy", SCORES.astype(dtype))
    top3("x.npy", *flags, "-o", "i.csv", "--values", "v.npy")
    assert np.loadtxt("i.csv", delimiter=",").tolist() == INDICES[:, 0].tolist()
    assert np.load("v.npy").view(dtype).tolist() == VALUES.tolist()

    tensor = torch.from_numpy(SCORES).to(getattr(torch, name))
    safetensors.torch.save_file({"x": tensor}, "x.safetensors")
    top3("x.safetensors", "-o", "y.safetensors", "--values", "y.safetensors")
    result = safetensors.torch.load_file("y.safetensors")
    assert result["indices"].tolist() == INDICES.tolist()
    assert result["values"].dtype == tensor.dtype
    assert result["values"].float().tolist() == VALUES.tolist()


@pytest.mark.parametrize("legacy", [False, True])
def test_the_line_for_a_torch_file_converts_it(legacy):
    name = "a 'b' \"$(touch c)\" `touch d`;\\.pt"
    strided = torch.from_numpy(SCORES).bfloat16().repeat_interleave(2, -1)[..., ::2]
    scores = strided.requires_grad_()
    saved = {"scores": scores, "again": scores, "step": 7} if legacy else scores
    torch.save(saved, "x", _use_new_zipfile_serialization=not legacy)
    os.rename("x", name)

    line = top3(name, status=2).stderr.splitlines()[-1]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(line, shell=True, check=True, env={**os.environ, "PATH": path})
    assert sorted(os.listdir()) == [name, f"{name}.safetensors"]
    result = top3(f"{name}.safetensors", "--tensor", "scores", "-o", "i.npy")
    assert "bf16" in result.stderr
    assert np.load("i.npy").tolist() == INDICES.tolist()


def test_a_pickle_is_named():
    Path("x.pkl").write_bytes(pickle.dumps(SCORES))
    assert "it is a Python pickle" in top3("x.pkl", status=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "select - -k 1",
        "select x.npy -k 1 -o -",
        "select x.npy -k 1 --values /dev/stderr",
        "compile --rows 1 --cols 8 -k 1 -o -",
    ],
)
def test_a_terminal_is_no_file(arguments):
    np.save("x.npy", SCORES)
    with Terminal(COMMAND, *arguments.split()) as terminal:
        terminal.wait_for("it is a terminal")
        assert terminal.process.wait() == 2


def test_only_a_terminal_gets_an_abridged_table():
    np.save("x.npy", np.zeros((2000, 4), np.float32))
    assert len(top3("x.npy").stdout.splitlines()) == 1 + 2000 * 3
    with Terminal(COMMAND, "select", "x.npy", "-k", "3") as terminal:
        terminal.wait_for("Abridged")


def test_compiling_shows_progress_and_stops_on_ctrl_c():
    shapes = ["--rows", "1:4096", "--cols", "1:1000000", "-k", "1:2048"]
    with Terminal(COMMAND, "compile", *shapes, "-o", "x.bundle") as terminal:
        terminal.wait_for(" kernels (")
        terminal.interrupt()
    assert os.listdir() == []


def test_selecting_shows_progress_and_stops_on_ctrl_c():
    np.save("x.npy", np.zeros((1_000_000, 64), np.float16))
    arguments = ["x.npy", "-k", "3", "--device", "emulator", "--check", "-o", "i.npy"]
    with Terminal(COMMAND, "select", *arguments) as terminal:
        terminal.wait_for(" of 1000000 rows (")
        terminal.interrupt()
    assert os.listdir() == ["x.npy"]


def test_ctrl_c_while_writing_keeps_the_old_file():
    np.save("x.npy", SCORES)
    Path("i.npz").write_text("old")
    # Nobody reads this pipe, so the command waits with the indices written.
    os.mkfifo("v")
    arguments = ["x.npy", "-k", "3", "-o", "i.npz", "--values", "v"]
    with Terminal(COMMAND, "select", *arguments) as terminal:
        terminal.wait_for("writing the results (")
        assert len(os.listdir()) == 4, "there is no temporary file to remove"
        terminal.interrupt()
    assert sorted(os.listdir()) == ["i.npz", "v", "x.npy"]
    assert Path("i.npz").read_text() == "old"
