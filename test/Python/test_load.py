"""`topk.load`, on a program that lists the first k columns that reach a bar."""

from dataclasses import replace
from pathlib import Path

import numpy
import pytest
import torch
from oracle import assert_rows, tied_scores

import topk

PATH = Path(__file__).parents[1] / "Runtime" / "Inputs" / "list_high.mlir"
K = 20


@pytest.fixture(scope="module")
def program():
    return topk.load(PATH)


def outputs(*batch):
    return torch.zeros(*batch, K).int(), torch.zeros(batch).int()


def check(scores, columns, counts):
    high = [[i for i, x in enumerate(row) if x >= 57] for row in scores.tolist()]
    assert_rows(columns, [row[:K] for row in high], ordered=True)
    assert counts.tolist() == [len(row) for row in high]


def test_it_shows_its_parameters(program):
    assert program.parameters[2] == topk.Parameter(
        "columns", "output", "int32", "rows", "k", False
    )
    assert repr(program) == (
        "<topk.Program list_high(scores: input float32[rows, *], bar: float32, "
        "columns: output int32[rows, k], counts: output int32[rows, 1])>"
    )


def test_arguments_come_by_position_or_by_name(run, program):
    scores, (columns, counts) = tied_scores(3), outputs(3)
    run(lambda x, y, z: program(x, 57, counts=z, columns=y), scores, columns, counts)
    check(scores, columns, counts)


def test_batches_and_strides(run, program):
    scores, (columns, counts) = tied_scores(700, 6).T, outputs(2, 3)
    run(lambda x, *y: program(x, 56.5, *y), scores.view(2, 3, 700), columns, counts)
    check(scores, columns.view(6, K), counts.view(6))


def test_numpy_on_the_device_that_load_names():
    scores, (columns, counts) = tied_scores(700, 3).T, outputs(3)
    arguments = scores.numpy(), numpy.float32(57), columns.numpy(), counts.numpy()
    with pytest.raises(ValueError, match="scores is on the host"):
        topk.load(PATH, device="cuda")(*arguments)
    topk.load(PATH, device="emulator")(*arguments)
    check(scores, columns, counts)


def test_it_is_prepared_and_frozen(device, program, thaw):
    topk.prepare(lambda: program(tied_scores(1), 0, *outputs(1)), rows=(1, 4))
    topk.freeze()
    scores, (columns, counts), before = tied_scores(4), outputs(4), topk.counters()
    program(scores, 57, columns, counts)
    check(scores, columns, counts)
    assert topk.counters() == replace(before, launches=before.launches + 1)
    assert columns._version == 1


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "^counts is missing", lambda f, x, y, z: f(x, 1, y)),
        (TypeError, "got 5 arguments", lambda f, x, y, z: f(x, 1, y, z, z)),
        (TypeError, "^bar is given twice", lambda f, x, y, z: f(x, 1, y, z, bar=1)),
        (TypeError, "^k is no parameter", lambda f, x, y, z: f(x, 1, y, z, k=1)),
        (TypeError, "^bar must be a number", lambda f, x, y, z: f(x, x, y, z)),
        (TypeError, "^columns must be an array", lambda f, x, y, z: f(x, 1, 2, z)),
        (TypeError, "^scores must be float32", lambda f, x, y, z: f(x.half(), 1, y, z)),
        (ValueError, "^counts", lambda f, x, y, z: f(x, 1, y, z[:1])),
        (ValueError, "overlaps", lambda f, x, y, z: f(x, 1, y, y[:, 0])),
    ],
)
def test_a_bad_call_is_refused_by_name(device, program, error, message, call):
    before = topk.counters()
    with pytest.raises(error, match=message):
        call(program, tied_scores(2), *outputs(2))
    assert topk.counters().launches == before.launches


@pytest.mark.parametrize("text", [b"", b"\xff\x00", PATH.read_bytes()[:300]], ids=len)
def test_a_bad_file_is_refused_by_name(tmp_path, text):
    path = tmp_path / "bad.mlir"
    with pytest.raises(FileNotFoundError):
        topk.load(path)
    path.write_bytes(text)
    with pytest.raises(ValueError, match=r"bad\.mlir"):
        topk.load(path)


@pytest.fixture(scope="module")
def halve():
    return topk.load(Path(__file__).parent / "Inputs" / "halve.mlir")


def halved(scores):
    return torch.cat([scores[..., :1], scores[..., 1:] / 2], -1).detach()


def test_an_array_is_updated_in_place(run, halve):
    assert repr(halve) == "<topk.Program halve(scores: inout float32[rows, *])>"
    scores = tied_scores(6).view(2, 3, -1)
    expected, version = halved(scores), scores._version
    run(lambda x: halve(x), scores)
    assert torch.equal(scores, expected)
    assert scores._version > version


def test_autograd_learns_of_an_update(device, halve):
    leaf, weights = tied_scores(2).requires_grad_(), tied_scores(2)
    loss = (leaf * weights).sum()
    halve(weights)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    tracked = leaf * 1
    halve(tracked)
    assert torch.equal(tracked, halved(leaf))
    with pytest.raises(RuntimeError, match="has no derivative"):
        tracked.sum().backward()
    with pytest.raises(RuntimeError, match="leaf Variable that requires grad"):
        halve(leaf)


def test_an_updated_array_is_never_copied(device, halve):
    with pytest.raises(ValueError, match=r"^scores must have a column stride of 1"):
        halve(tied_scores(4).T)


def test_an_optional_array_and_a_formula(run):
    shift = topk.load(Path(__file__).parent / "Inputs" / "shift.mlir")
    assert "shifts: input int32[rows, 1] = None" in repr(shift)
    scores, out = torch.zeros(2, 3), torch.zeros(2, 7).int()
    run(lambda x, y, z: shift(x, y, z), scores, torch.tensor([4, 5]).int(), out)
    assert out[:, -1].tolist() == [4, 5]
    run(lambda x, z: shift(x, out=z), scores, out)
    assert out[:, -1].tolist() == [7, 7]
    with pytest.raises(ValueError, match="out has 6 columns, but must have 7"):
        shift(scores, None, out[:, :6])
