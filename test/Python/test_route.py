"""`topk.route`, against its steps in float64."""

import jax.numpy
import numpy
import pytest
import torch

import topk

SCORES = {
    "softmax": lambda x: x.softmax(-1),
    "sigmoid": torch.sigmoid,
    "sqrt_softplus": lambda x: torch.nn.functional.softplus(x).sqrt(),
}


@pytest.mark.parametrize("scoring", SCORES)
def test_it_takes_the_highest_scores(run, scoring):
    logits = torch.randn(2, 3, 40)
    weights, ids = run(lambda x: tuple(topk.route(x, 4, scoring=scoring)), logits)
    expected = SCORES[scoring](logits.double()).topk(4)
    torch.testing.assert_close(weights, expected.values.float())
    torch.testing.assert_close(ids, expected.indices.int())


@pytest.mark.parametrize(
    ("scoring", "epsilon"),
    [("softmax", 0.5), ("sigmoid", None), ("sqrt_softplus", None)],
)
def test_every_option_has_its_gradient(device, scoring, epsilon):
    logits = (3 * torch.randn(2, 2, 12)).requires_grad_()
    bias = torch.randn(2, 12, requires_grad=True)
    bias_rows = torch.tensor([[0, 1], [1, 0]])
    padding = torch.tensor([[False, False], [True, False]])
    weights, ids = topk.route(
        logits,
        3,
        scoring=scoring,
        soft_cap=4,
        bias=bias,
        bias_on="logits",
        bias_rows=bias_rows,
        renormalize=True,
        epsilon=epsilon,
        scale=2,
        shared_experts=2,
        shared_weight=0.25,
        padding=padding,
    )

    scores = SCORES[scoring](4 * (logits.double() / 4).tanh() + bias[bias_rows])
    chosen, places = scores.topk(3)
    shares = 2 * chosen / (chosen.sum(-1, keepdim=True) + (epsilon or 0))
    expected = torch.nn.functional.pad(shares.float(), (0, 2), value=0.25)
    expected = expected.masked_fill(padding[..., None], 0)
    torch.testing.assert_close(weights, expected)
    assert ids[~padding].tolist() == [[*x, 12, 13] for x in places[~padding].tolist()]
    assert ids[padding].tolist() == [[-1] * 5]
    slopes = torch.randn(2, 2, 5)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, (logits, bias), slopes) for x in (weights, expected))
    )


def test_a_count_on_the_device_ends_the_real_rows(run):
    logits = torch.arange(4.0).repeat(3, 1)
    ids = run(
        lambda x, n: topk.route(x, 1, real_rows=n).indices, logits, torch.tensor([2])
    )
    assert ids.tolist() == [[3], [3], [-1]]


def test_counts_may_be_strided(device):
    counts = torch.tensor([[1, 0], [2, 0]])[:, 0]
    ids = topk.route(torch.zeros(4, 2), 1, real_rows=counts).indices
    assert ids.tolist() == [[0], [-1], [0], [0]]


def test_opposite_infinities_leave_the_other_gradients(device):
    logits = torch.tensor([torch.inf, 0, 0, -torch.inf], requires_grad=True)
    bias = torch.tensor([-torch.inf, 0, 0, torch.inf])
    weights, _ = topk.route(logits, 1, bias=bias, bias_on="logits")
    weights.backward()
    assert logits.grad.tolist() == pytest.approx([0, 0.25, -0.25, 0])


@pytest.mark.parametrize("array", [numpy.array, jax.numpy.array])
def test_other_frameworks(array):
    logits, padding = array([[0.0, 2, 2, 1]] * 2), array([False, True])
    weights, ids = topk.route(logits, 2, renormalize=True, padding=padding)
    assert weights.tolist() == [[0.5, 0.5], [0, 0]]
    assert ids.tolist() == [[1, 2], [-1, -1]]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("k", {"k": 9}),
        ("kept_groups", {"groups": 2}),
        ("groups", {"groups": 3, "kept_groups": 1}),
        ("scoring", {"scoring": "tanh"}),
        ("soft_cap", {"soft_cap": 0}),
        ("soft_cap", {"soft_cap": 1e-50}),
        ("bias_on", {"bias_on": "weights"}),
        ("bias_on", {"bias_on": "logits"}),
        ("bias", {"bias": torch.zeros(7)}),
        ("bias_rows", {"bias_rows": torch.zeros(3).int()}),
        ("bias_rows", {"bias": torch.zeros(2, 8), "bias_rows": torch.zeros(3)}),
        ("epsilon", {"epsilon": 0.1}),
        ("epsilon", {"epsilon": -1, "renormalize": True}),
        ("shared_experts", {"shared_experts": -1}),
        ("padding", {"padding": torch.zeros(2).bool()}),
        ("padding", {"padding": [True] * 3}),
        ("real_rows", {"real_rows": torch.tensor([1, 1])}),
        ("real_rows", {"real_rows": 2}),
        ("out.indices", {"out": (torch.zeros(3, 2), torch.zeros(3, 2))}),
        ("out.values", {"out": (None, torch.zeros(3, 2).int())}),
    ],
)
def test_a_bad_argument_is_named(name, arguments):
    with pytest.raises((TypeError, ValueError), match=name):
        topk.route(torch.zeros(3, 8), **{"k": 2} | arguments)
