"""Selections along a dimension other than the last."""

import itertools

import numpy
import pytest
import torch

import topk
import topk.compat.torch


def tied(*shape):
    return torch.randint(-9, 9, shape).float()


def stable_best(scores, k, dim):
    order = scores.argsort(dim=dim, descending=True, stable=True).narrow(dim, 0, k)
    return scores.gather(dim, order), order


def assert_best(result, scores, k, dim):
    values, indices = stable_best(scores, k, dim)
    assert torch.equal(result.indices.long(), indices)
    assert torch.equal(result.values, values)


@pytest.mark.parametrize("dim", [0, 1, -2, 3])
def test_each_dimension(run, dim):
    scores = tied(4, 5, 6, 7)
    values, indices = run(lambda x: tuple(topk.select(x, 3, dim=dim)), scores)
    assert_best(topk.Result(values, indices), scores, 3, dim)


def test_every_layout_of_three_dimensions(device):
    whole = tied(5, 6, 8)
    for base in (whole, whole[:, :, ::2], whole[1:, :4], whole[:1].expand(3, -1, -1)):
        for axes, dim in itertools.product(itertools.permutations(range(3)), range(3)):
            scores = base.permute(axes)
            assert_best(topk.select(scores, 2, dim=dim), scores, 2, dim)


@pytest.mark.parametrize("call", [topk.select, topk.compat.torch.topk])
@pytest.mark.parametrize(
    ("shape", "dim"), [((40, 50), 0), ((6, 40, 5), 1), ((2, 3, 40, 2, 3), 2)]
)
def test_the_scores_are_not_copied(device, call, shape, dim):
    scores = tied(*shape)
    with torch.profiler.profile(record_shapes=True) as profile:
        result = call(scores, 2, dim=dim)
    assert_best(result, scores, 2, dim)
    copied = [e.input_shapes[0] for e in profile.events() if e.name == "aten::copy_"]
    assert all(numpy.prod(each) < scores.numel() for each in copied)


@pytest.mark.parametrize("relative", [False, True])
def test_windows_and_reports_count_within_the_dimension(device, relative):
    scores = tied(3, 30, 4)
    starts = torch.randint(-5, 25, (3, 4), dtype=torch.int32)
    lengths = torch.randint(0, 40, (3, 4), dtype=torch.int32)
    options = {"starts": starts, "lengths": lengths, "relative": relative}
    options |= {"counts": True, "kth": True}
    result = topk.select(scores, 6, dim=1, **options)
    dense = topk.select(scores.movedim(1, -1).contiguous(), 6, **options)
    assert torch.equal(result.indices, dense.indices.movedim(-1, 1))
    assert torch.equal(result.values, dense.values.movedim(-1, 1))
    assert torch.equal(result.counts, dense.counts)
    assert torch.equal(result.kth, dense.kth)


def test_out_has_the_results_shape(device):
    scores = tied(3, 30, 4)
    out = torch.zeros(3, 2, 4), torch.zeros(3, 2, 4, dtype=torch.int64)
    result = topk.select(scores, 2, dim=1, out=out)
    assert result.values is out[0]
    assert_best(topk.Result(*out), scores, 2, 1)

    wrong = torch.zeros(3, 4, 2), torch.zeros(3, 4, 2, dtype=torch.int64)
    with pytest.raises(ValueError, match=r"out\.indices must have"):
        topk.select(scores, 2, dim=1, out=wrong)
    assert not wrong[0].any()


def test_the_gradient_is_torchs(device):
    scores = torch.randn(3, 30, 4, requires_grad=True)
    weights = torch.randn(3, 5, 4)
    ours, theirs = (
        torch.autograd.grad((call(scores, 5, dim=1).values * weights).sum(), scores)[0]
        for call in (topk.select, torch.topk)
    )
    assert torch.equal(ours, theirs)


def test_a_numpy_array():
    scores = numpy.random.default_rng(0).standard_normal((3, 30, 4))
    values, _ = topk.select(scores, 2, dim=1, device="emulator")
    assert numpy.array_equal(values, -numpy.sort(-scores, axis=1)[:, :2])


def test_a_read_only_out_is_refused_before_anything_is_written():
    out = numpy.zeros((2, 4)), numpy.zeros((2, 4), dtype="int32")
    out[1].flags.writeable = False
    with pytest.raises(ValueError, match=r"out\.indices is read-only"):
        topk.select(numpy.ones((9, 4)), 2, dim=0, out=out, device="emulator")
    assert not out[0].any()


@pytest.mark.parametrize(
    ("dim", "error", "words"),
    [
        (2, ValueError, "dim must be from -2 to 1, but is 2"),
        (-3, ValueError, "dim must be from -2 to 1, but is -3"),
        (-1.0, TypeError, "dim must be an integer"),
        (None, TypeError, "dim must be an integer"),
    ],
)
def test_a_bad_dim_is_refused_by_name(dim, error, words):
    with pytest.raises(error, match=words):
        topk.select(torch.zeros(2, 3), 1, dim=dim)
