"""Under `torch.vmap` and `torch.func`, a call gives what it gives on each example."""

from pathlib import Path

import pytest
import torch
from oracle import seeded
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

import topk
from topk import ops
from topk.compat import flashinfer, sglang, vllm
from topk.compat import torch as drop_in

EXAMPLES, ROWS, COLUMNS = 3, 4, 24
PROGRAM = Path(__file__).parents[1] / "Runtime" / "Inputs" / "list_high.mlir"


def scores():
    return torch.randn(EXAMPLES, ROWS, COLUMNS)


def integers(bound, *shape):
    return torch.randint(bound, (EXAMPLES, *shape), dtype=torch.int32)


def paged(x, table, rows=None):
    pages = topk.IndexMap(table=table, page_size=8, table_rows=rows)
    return topk.select(x, 3, index_map=pages)


def into_out(x):
    out = x.new_empty(ROWS, 3), x.new_empty(ROWS, 3, dtype=torch.int32)
    topk.select(x, 3, out=out)
    return out


def loaded(x):
    out = x.new_zeros(ROWS, 5, dtype=torch.int32), x.new_zeros(ROWS, dtype=torch.int32)
    topk.load(PROGRAM)(x, 0.5, *out)
    return out


# Each call, what gives its arguments, and the launches of a batch if not one each.
CALLS = {
    "select": (
        lambda x, n: topk.select(x, 3, lengths=n, counts=True, kth=True),
        lambda: (scores(), integers(COLUMNS, ROWS)),
        1,
    ),
    "select, one row": (lambda x: topk.select(x, 3), lambda: (scores()[:, 0],), 1),
    "select, a batch": (
        lambda x: topk.select(x.view(2, 2, COLUMNS), 3, counts=True),
        lambda: (scores(),),
        1,
    ),
    "select, columns": (lambda x: topk.select(x, 3, dim=0), lambda: (scores(),), 1),
    "select, drafts": (
        lambda x, n: topk.select(x, 3, lengths=n, next_n=2),
        lambda: (scores(), integers(COLUMNS, ROWS // 2)),
        1,
    ),
    "select, pages": (paged, lambda: (scores(), integers(99, ROWS + 1, 3)), None),
    "select, requests": (
        paged,
        lambda: (scores(), integers(99, 2, 3), integers(2, ROWS)),
        None,
    ),
    "select, out": (into_out, lambda: (scores(),), 1),
    "merge": (
        lambda x, labels: topk.merge(x, labels, 3),
        lambda: (scores(), scores().argsort().int()),
        1,
    ),
    "select_blocks": (lambda x: topk.select_blocks(x, 3, 4), lambda: (scores(),), 1),
    "kth": (
        lambda x, k: topk.kth(x, k),
        lambda: (scores(), integers(COLUMNS, 1) + 1),
        1,
    ),
    "quantile": (
        lambda x, q: topk.quantile(x, q, dim=1),
        lambda: (scores(), torch.rand(EXAMPLES, 1)),
        1,
    ),
    "quantile, by a sort": (
        lambda x: topk.quantile(x, [i / 200 for i in range(201)], dim=1),
        lambda: (scores(),),
        2,
    ),
    "torch.median": (drop_in.median, lambda: (scores()[:, 0],), 1),
    "route": (lambda x: topk.route(x, 2), lambda: (scores(),), 1),
    "route, a bias": (
        lambda x, bias: topk.route(x, 2, bias=bias),
        lambda: (scores(), scores()[:, 0]),
        None,
    ),
    "route, real rows": (
        lambda x, n: topk.route(x, 2, real_rows=n),
        lambda: (scores(), integers(ROWS, 1)),
        None,
    ),
    "group": (
        lambda ids: topk.group(ids, 8, 4, starts=True),
        lambda: (integers(8, ROWS, 2),),
        1,
    ),
    "sample": (seeded, lambda: (scores(), integers(99, ROWS)), 1),
    "sample, a shared seed": (seeded, lambda: (scores(), integers(99, 1)), 1),
    "sample, one seed": (lambda x: seeded(x, 1), lambda: (scores(),), None),
    "verify": (
        lambda x, drafts, seeds: topk.verify(x, drafts, seeds=seeds, offsets=2),
        lambda: (
            9 * scores()[..., :2].reshape(EXAMPLES, 2, 2, 2),
            integers(2, 2, 1),
            integers(99, 2),
        ),
        2,
    ),
    "a loaded program": (loaded, lambda: (scores(),), None),
    "torch.topk": (lambda x: drop_in.topk(x, 3), lambda: (scores(),), 1),
    "top_k": (lambda x: flashinfer.top_k(x, 3, sorted=True), lambda: (scores(),), 1),
    "top_k_varlen": (
        lambda x, n: flashinfer.top_k_varlen(x, n, 3)[0].sort()[0],
        lambda: (scores(), integers(COLUMNS, ROWS)),
        1,
    ),
    "a mask": (lambda x: flashinfer.top_k_mask_logits(x, 3), lambda: (scores(),), 1),
    "a sampler of FlashInfer's": (
        lambda x: flashinfer.sampling_from_logits(x, seed=1, offset=2),
        lambda: (scores(),),
        None,
    ),
    "a chain of FlashInfer's": (
        lambda x, drafts: flashinfer.chain_speculative_sampling(
            x[:, :1].flip(-1), drafts, x, seed=1, offset=2
        ),
        lambda: (
            scores().view(EXAMPLES, 2, 2, -1).softmax(-1),
            integers(COLUMNS, 2, 1),
        ),
        EXAMPLES + 1,
    ),
    "fast_topk": (
        lambda x, n: sglang.fast_topk(x, n, 3).sort()[0],
        lambda: (scores(), integers(COLUMNS, ROWS)),
        1,
    ),
    "grouped_topk": (
        lambda x: vllm.grouped_topk(x, x, 2, True),
        lambda: (scores(),),
        1,
    ),
    "vLLM's grouping": (
        lambda ids: vllm.moe_align_block_size(ids, 4, 8),
        lambda: (integers(8, ROWS, 2),),
        1,
    ),
    "SGLang's grouping": (
        lambda ids: sglang.moe_align_block_size(ids, 4, 8),
        lambda: (integers(8, ROWS, 2),),
        1,
    ),
}


def assert_same(found, expected):
    tree_map(
        lambda a, b: torch.testing.assert_close(a, b, rtol=0, atol=0), found, expected
    )


def one_by_one(function, arguments, dims):
    pairs = list(zip(arguments, dims, strict=True))
    each = [
        function(*[x if dim is None else x.select(dim, i) for x, dim in pairs])
        for i in range(EXAMPLES)
    ]
    return tree_map(lambda *results: torch.stack(results), *each)


@pytest.mark.parametrize("name", CALLS)
def test_vmap_gives_each_example_its_own_result(device, name):
    function, make, launches = CALLS[name]
    arguments = make()
    expected = one_by_one(function, arguments, [0] * len(arguments))
    before = topk.counters().launches
    assert_same(torch.vmap(function)(*arguments), expected)
    assert topk.counters().launches - before == (launches or EXAMPLES)


@pytest.mark.parametrize("name", [name for name in CALLS if len(CALLS[name][1]()) > 1])
def test_vmap_takes_any_one_argument_along_any_dimension(device, name):
    function, make, _ = CALLS[name]
    given = make()
    for place in range(len(given)):
        dims = [x.ndim - 1 if i == place else None for i, x in enumerate(given)]
        arguments = [
            x.movedim(0, -1).contiguous() if i == place else x[0]
            for i, x in enumerate(given)
        ]
        found = torch.vmap(function, tuple(dims))(*arguments)
        assert_same(found, one_by_one(function, arguments, dims))


@pytest.mark.parametrize("name", CALLS)
def test_functionalize_changes_no_result(device, name):
    function, make, _ = CALLS[name]
    arguments = [x[0] for x in make()]
    assert_same(torch.func.functionalize(function)(*arguments), function(*arguments))


def best_three(x):
    return topk.select(x, 3)


def test_vmaps_nest_in_one_launch(device):
    x = scores()
    expected, before = best_three(x), topk.counters().launches
    assert_same(torch.vmap(torch.vmap(best_three))(x), expected)
    assert topk.counters().launches - before == 1


def test_vmap_takes_no_examples(device):
    assert torch.vmap(best_three)(scores()[:0]).indices.shape == (0, ROWS, 3)


def test_vmap_compiles_and_replays(run):
    x = scores()
    expected = best_three(x)
    assert_same(run(torch.vmap(best_three), x), expected)


def test_an_out_that_examples_share_is_refused(device):
    out = torch.zeros(ROWS, 3), torch.zeros(ROWS, 3).int()
    with pytest.raises(RuntimeError, match="vmap: inplace"):
        torch.vmap(lambda x: topk.select(x, 3, out=out))(scores())
    assert not out[0].any() and not out[1].any()


def test_unseeded_samples_follow_the_randomness_of_vmap(device):
    logits = torch.zeros(EXAMPLES, 64, COLUMNS)
    same = torch.vmap(topk.sample, randomness="same")(logits)
    assert (same == same[0]).all()
    different = torch.vmap(topk.sample, randomness="different")(logits)
    assert (different[0] != different[1]).any()
    with pytest.raises(RuntimeError, match="randomness"):
        torch.vmap(topk.sample)(logits)


def test_torch_func_differentiates(device):
    def loss(x):
        return topk.select(x, 2).values.square().sum()

    x = torch.tensor([1.0, 9, 3, 7])
    assert torch.func.grad(loss)(x).tolist() == [0, 18, 0, 14]
    assert torch.func.jvp(loss, (x,), (torch.ones(4),))[1] == 32


def quantile_by_sorting(x, q):
    place = q * (COLUMNS - 1)
    nearness = (1 - (torch.arange(COLUMNS) - place).abs()).relu()
    return (x.sort().values * nearness).sum(-1)


DIFFERENTIABLE = {
    "select": (lambda x: topk.select(x, 3).values, lambda x: x.topk(3).values),
    "route": (lambda x: topk.route(x, 3).values, lambda x: x.softmax(-1).topk(3)[0]),
    "merge": (
        lambda x: topk.merge(x, torch.arange(COLUMNS).int().expand_as(x), 3).values,
        lambda x: x.topk(3).values,
    ),
    "select_blocks": (
        lambda x: topk.select_blocks(x, 6, 4).values,
        lambda x: x.unflatten(-1, (6, 4)).amax(-1),
    ),
    "kth": (lambda x: topk.kth(x, 3).values, lambda x: x.topk(3).values[..., 2]),
    "quantile": (
        lambda x: topk.quantile(x, x.flatten()[0].sigmoid(), dim=-1),
        lambda x: quantile_by_sorting(x, x.flatten()[0].sigmoid()),
    ),
    "torch.median": (
        lambda x: drop_in.median(x[..., :6]),
        lambda x: x[..., :6].flatten().median(0).values,
    ),
    "a mask": (
        lambda x: flashinfer.top_k_mask_logits(x, 3).exp(),
        lambda x: x.exp() * (x >= x.topk(3).values[..., -1:]),
    ),
}
DERIVATIVES = {
    "vmap of grad": lambda f: torch.vmap(torch.func.grad(lambda x: f(x).sin().sum())),
    "grad of vmap": lambda f: torch.func.grad(lambda x: torch.vmap(f)(x).sin().sum()),
    "jacrev": torch.func.jacrev,
    "jacfwd": torch.func.jacfwd,
    "hessian": lambda f: torch.func.hessian(lambda x: f(x).sin().sum()),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
@pytest.mark.parametrize("derivative", DERIVATIVES)
def test_derivatives_compose_with_vmap(device, name, derivative):
    x = scores()[0]
    found, expected = [DERIVATIVES[derivative](f)(x) for f in DIFFERENTIABLE[name]]
    torch.testing.assert_close(found, expected)


def test_a_logprob_has_no_derivative_under_transforms(device):
    def loss(x, seeds, weight):
        drawn = seeded(x, seeds, logprobs=0)
        return (weight * drawn.logprobs + x[:, 0]).sum()

    gradient = torch.vmap(torch.func.grad(loss), (0, 0, None))
    x, seeds = scores(), integers(99, ROWS)
    assert gradient(x, seeds, 0.0).sum() == EXAMPLES * ROWS
    with pytest.raises(RuntimeError, match="a logprob has no derivative"):
        gradient(x, seeds, 1.0)


def test_an_outer_transform_finds_no_derivative_either(device):
    def inner(x):
        return x.sum(), seeded(x, integers(99, ROWS)[0], logprobs=0).logprobs.sum()

    outer = torch.func.grad(lambda x: torch.func.grad(inner, has_aux=True)(x)[1])
    with pytest.raises(RuntimeError, match="a logprob has no derivative"):
        outer(scores()[0])


class Launches(TorchDispatchMode):
    """Keeps the arguments of each launch."""

    def __init__(self):
        super().__init__()
        self.arguments = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator is torch.ops.topk.launch.default:
            self.arguments.append(args)
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize(
    "name", ["select", "merge", "quantile", "route", "group", "verify"]
)
@pytest.mark.parametrize("operator", ["launch", "compute"])
def test_the_operators_pass_opcheck(device, name, operator):
    function, make, _ = CALLS[name]
    with Launches() as launches:
        function(*[x[0] for x in make()])
    assert launches.arguments
    for arguments in launches.arguments:
        launch = ops._unpack(*arguments)
        # opcheck adds the outputs into the first, which fails if only that is integer.
        launch.outputs = dict(
            sorted(launch.outputs.items(), key=lambda x: not x[1].is_floating_point())
        )
        if operator == "compute":
            for key, x in launch.inputs.items():
                launch.inputs[key] = x.detach().requires_grad_(x.is_floating_point())
        checked = getattr(torch.ops.topk, operator).default
        torch.library.opcheck(checked, ops._pack(launch))
