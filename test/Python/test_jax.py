"""Under JAX's transforms, a call gives what it gives without them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import torch
from oracle import seeded

import topk
from topk.compat import flashinfer
from topk.compat.jax import top_k

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax = pytest.importorskip("jax")
jnp = jax.numpy

EXAMPLES, ROWS, COLUMNS = 3, 4, 24


@pytest.fixture(autouse=True)
def place(device):
    with jax.default_device(jax.devices(device)[0]):
        yield


def scores(columns=COLUMNS):
    return jnp.asarray(torch.randn(EXAMPLES, ROWS, columns).cpu().numpy())


def integers(bound, *shape):
    return jnp.asarray(torch.randint(bound, (EXAMPLES, *shape)).int().cpu().numpy())


def keys():
    return jax.random.split(jax.random.key(5), EXAMPLES)


# Each call, what gives its arguments, and the launches of a batch if not one each.
CALLS = {
    "select": (
        lambda x, n: topk.select(x, 3, lengths=n, counts=True, kth=True),
        lambda: (scores(), integers(COLUMNS, ROWS)),
        1,
    ),
    "select, columns": (lambda x: topk.select(x, 3, dim=0), lambda: (scores(),), 1),
    "select, bfloat16 and int64": (
        lambda x: topk.select(x.astype("bfloat16"), 3, index_dtype="int64"),
        lambda: (scores(),),
        1,
    ),
    "select, pages": (
        lambda x, t: topk.select(x, 3, index_map=topk.IndexMap(table=t, page_size=8)),
        lambda: (scores(), integers(99, ROWS + 1, 3)),
        None,
    ),
    "select, unsigned lengths": (
        lambda x, n: topk.select(x, 3, lengths=-n.astype("uint32")),
        lambda: (scores(), integers(2, ROWS)),
        1,
    ),
    "merge": (
        lambda x, labels: topk.merge(x, labels, 3),
        lambda: (scores(), scores().argsort()),
        1,
    ),
    "select_blocks": (lambda x: topk.select_blocks(x, 3, 4), lambda: (scores(),), 1),
    "kth": (lambda x: topk.kth(x, 3), lambda: (scores(),), 1),
    "quantile": (
        lambda x, q: topk.quantile(x, q, dim=1),
        lambda: (scores(), integers(9, 1) / 8),
        1,
    ),
    "quantile, a long list": (
        lambda x: topk.quantile(x, [i / 19 for i in range(20)], dim=1),
        lambda: (scores(),),
        2,
    ),
    "quantile, integers": (
        lambda x: topk.quantile(x, 0.3),
        lambda: (integers(99, COLUMNS),),
        1,
    ),
    "a mask": (lambda x: flashinfer.top_k_mask_logits(x, 3), lambda: (scores(),), 1),
    "route": (
        lambda x, n: topk.route(x, 2, scale=2.5, padding=n > 0),
        lambda: (scores(), integers(2, ROWS)),
        1,
    ),
    "group": (
        lambda ids: topk.group(ids, 8, 4, starts=True),
        lambda: (integers(8, ROWS, 2),),
        1,
    ),
    "sample": (seeded, lambda: (scores(), integers(99, ROWS)), 1),
    "sample, a key": (
        lambda x, key: topk.sample(x, seeds=key),
        lambda: (scores(), keys()),
        1,
    ),
    "sample, a generator": (
        lambda x, key: topk.sample(x, generator=key),
        lambda: (scores(), keys()),
        1,
    ),
    "sample, a wide seed": (lambda x: seeded(x, 2**64 - 2), lambda: (scores(),), None),
    "sample, a list of wide seeds": (
        lambda x: seeded(x, [2**40 + i for i in range(ROWS)]),
        lambda: (scores(),),
        1,
    ),
    "verify": (
        lambda x, drafts, seeds: topk.verify(x, drafts, seeds=seeds, offsets=2),
        lambda: (
            9 * scores(2).reshape(EXAMPLES, 2, 2, 2),
            integers(2, 2, 1),
            integers(99, 2),
        ),
        2,
    ),
}


def assert_same(found, expected):
    def compare(a, b):
        assert a.dtype == b.dtype
        numpy.testing.assert_array_equal(a, b)

    jax.tree.map(compare, found, expected)


@pytest.mark.parametrize("name", CALLS)
def test_jit_changes_no_result(name):
    function, make, _ = CALLS[name]
    arguments = [x[0] for x in make()]
    assert_same(jax.jit(function)(*arguments), function(*arguments))


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("order", ["jit of vmap", "vmap of jit"])
def test_vmap_gives_each_example_its_own_result(name, order):
    function, make, launches = CALLS[name]
    arguments = make()
    each = [function(*[x[i] for x in arguments]) for i in range(EXAMPLES)]
    inner, outer = (
        (jax.vmap, jax.jit) if order == "jit of vmap" else (jax.jit, jax.vmap)
    )
    before = topk.counters().launches
    found = jax.block_until_ready(outer(inner(function))(*arguments))
    assert topk.counters().launches - before == (launches or EXAMPLES)
    assert_same(found, jax.tree.map(lambda *results: numpy.stack(results), *each))


def scanned(function):
    return lambda *x: jax.lax.scan(lambda _, y: (None, function(*y)), None, x)[1]


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("transform", [jax.vmap, scanned])
def test_a_function_survives_being_traced_again(name, transform):
    function, make, _ = CALLS[name]
    arguments = make()
    found = transform(jax.checkpoint(function))(*arguments)
    each = [function(*[x[i] for x in arguments]) for i in range(EXAMPLES)]
    assert_same(found, jax.tree.map(lambda *results: numpy.stack(results), *each))


def test_examples_may_share_the_scores():
    x, lengths = scores()[0], integers(COLUMNS, ROWS)
    found = jax.vmap(lambda n: topk.select(x, 3, lengths=n))(lengths)
    assert_same(found, topk.select(jnp.stack([x] * EXAMPLES), 3, lengths=lengths))
    assert_same(jax.jit(lambda: topk.select(x, 3))(), topk.select(x, 3))


def test_a_list_of_q_keeps_its_precision():
    # In float32, many of these would land a little above their places.
    q, x = [i / 20 for i in range(21)], jnp.arange(21.0)
    expected = numpy.quantile(x.tolist(), q, method="higher").tolist()
    for around in (lambda f: f, jax.jit):
        found = around(lambda x: topk.quantile(x, q, method="higher"))(x)
        assert found.tolist() == expected


def test_a_long_sort_gets_its_workspace():
    x = jax.random.permutation(jax.random.key(0), 20_000)
    found = jax.jit(lambda x: topk.select(x, 9000).values)(x)
    assert found.tolist() == list(range(19_999, 10_999, -1))


# Each takes the logits and what makes an array of a list, in torch or in JAX.
DIFFERENTIABLE = {
    "select": lambda x, make: topk.select(x, 3, lengths=make([9, 1, 24, 5])).values[
        :, 0
    ],
    "kth": lambda x, make: topk.select(x, 3, row_k=make([1, 2, 3, 9]), kth=True).kth,
    "topk.kth": lambda x, make: topk.kth(x, 3).values,
    "quantile": lambda x, make: topk.quantile(x, 1 / (2 + x[0, 0] ** 2), dim=1),
    "merge": lambda x, make: (
        topk.merge(x, make([list(range(COLUMNS, 0, -1))] * ROWS), 3).values
    ),
    "select_blocks": lambda x, make: (
        topk.select_blocks(x, 3, 4, starts=make([0, 1, 2, 3])).values
    ),
    "a mask": lambda x, make: flashinfer.top_k_renorm_probs(x * x, 3),
    "route": lambda x, make: topk.route(x, 3, soft_cap=2.0, shared_experts=1).values,
    "route, a bias": lambda x, make: (
        topk.route(
            x,
            3,
            scoring="sigmoid",
            renormalize=True,
            bias=x[:2],
            bias_on="logits",
            bias_rows=make([0, 1, 2, 0]),
        ).values
    ),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_derivatives_are_those_of_torch(name):
    def function(x):
        return DIFFERENTIABLE[name](x, jnp.array)

    x = torch.randn(EXAMPLES, ROWS, COLUMNS)
    in_torch = torch.func.jacrev(
        lambda x: DIFFERENTIABLE[name](x, lambda n: torch.tensor(n).int())
    )
    expected = torch.stack([in_torch(each) for each in x]).cpu().numpy()
    assert expected.any()
    for jacobian in (jax.jacrev, jax.jacfwd):
        found = jax.jit(jax.vmap(jacobian(function)))(x.cpu().numpy())
        numpy.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_grad_needs_no_jit_and_may_surround_one():
    def loss(x):
        return (topk.select(x, 2).values ** 2).sum()

    x = jnp.array([1.0, 9, 3, 7])
    for function in (loss, jax.jit(loss), lambda x: jax.vmap(loss)(x[None])[0]):
        assert jax.grad(function)(x).tolist() == [0, 18, 0, 14]
    assert jnp.diag(jax.hessian(loss)(x)).tolist() == [0, 2, 0, 2]


@pytest.mark.parametrize("around", [lambda f: f, jax.jit, jax.checkpoint])
def test_a_derivative_keeps_integers_beyond_int32(around):
    def check(function, value, gradient):
        scalar = around(lambda x: function(x).sum())
        for take in (jax.value_and_grad(scalar), jax.jit(jax.value_and_grad(scalar))):
            found = take(jnp.array([9, 1, 3, 7], "float32"))
            assert [x.tolist() for x in found] == [value, gradient]

    labels = jnp.asarray(numpy.array([0, 2**31, 2, 3], "uint32"))
    check(lambda x: topk.merge(x, labels, 1).values, 9, [1, 0, 0, 0])
    check(lambda x: topk.select(x, 3, row_k=labels[1], kth=True).kth, 3, [0, 0, 1, 0])
    with jax.enable_x64(True):
        window = {"starts": jnp.array(-(2**40)), "lengths": jnp.array(2**40 + 4)}
        check(lambda x: topk.select_blocks(x, 2, 2, **window).values, 16, [1, 0, 0, 1])
        window = {"lengths": jnp.asarray(numpy.uint64(2**64 - 1))}
        check(lambda x: topk.select_blocks(x, 2, 2, **window).values, 16, [1, 0, 0, 1])


@pytest.mark.parametrize("ending", ["", "y.unsafe_buffer_pointer()"])
def test_a_first_run_needs_nothing_of_python(device, ending):
    script = f"""
import jax, topk
x = jax.device_put(jax.numpy.ones((400, 2400)), jax.devices({device!r})[0])
y = jax.jit(lambda x: topk.select((x @ x.T @ x @ x.T @ x)[:4, :24], 3).values)(x)
{ending}
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_host_arrays_may_ask_for_the_emulator_but_not_for_a_gpu():
    x = jax.device_put(scores(), jax.devices("cpu")[0])
    with pytest.raises(Exception, match="scores is on the host, so device must"):
        jax.jit(lambda x: topk.select(x, 3, device="cuda"))(x).indices.tolist()
    found = jax.jit(lambda x: topk.select(x, 1, device="emulator"))(x)
    assert_same(found.values[..., 0], x.max(-1))


@pytest.mark.parametrize(
    "transform", [lambda f: f, jax.jit, jax.vmap], ids=["eager", "jit", "vmap"]
)
def test_a_loaded_program_returns_updated_copies(transform):
    inputs = Path(__file__).parent / "Inputs"
    double, halve = (topk.load(inputs / f"{x}.mlir") for x in ("double", "halve"))
    x = scores()
    before = numpy.array(x)

    def call(x):
        return *double(x, jnp.zeros_like(x)), *halve(x)

    doubled, halved = transform(call)(x)
    assert_same(doubled, 2 * x)
    assert_same(halved, x.at[..., 1:].multiply(0.5))
    assert (x == before).all()
    with pytest.raises(Exception, match="your own has no derivative"):
        jax.grad(lambda x: transform(call)(x)[1].sum())(x)


def test_a_token_is_a_constant_and_a_logprob_has_no_derivative():
    x, seeds = scores()[0], integers(99, ROWS)[0]
    for settings in ({"n": 1}, {"logprobs": 0}):

        def chosen(x, settings=settings):
            tokens = seeded(x, seeds, **settings).tokens.reshape(ROWS)
            return x[jnp.arange(ROWS), tokens].sum()

        assert jax.grad(chosen)(x).sum() == ROWS
    with pytest.raises(TypeError, match="a logprob has no derivative"):
        jax.grad(lambda x: seeded(x, seeds, logprobs=0).logprobs.sum())(x)


def test_a_bad_argument_is_refused_by_name():
    x = scores()[0]
    with pytest.raises(TypeError, match="lengths must be int32 or int64"):
        jax.jit(lambda x: topk.select(x, 3, lengths=x[:, 0]))(x)
    with pytest.raises(TypeError, match="lengths must be an array like scores"):
        jax.jit(lambda x: topk.select(x, 3, lengths=[1] * ROWS))(x)
    with pytest.raises(Exception, match=r"starts has 5 rows, but must have 4"):
        starts = jnp.zeros(ROWS + 1, "int32")
        jax.jit(lambda x: topk.select(x, 3, starts=starts))(x).indices.tolist()


def test_a_frozen_process_compiles_nothing(thaw):
    topk.freeze()
    with pytest.raises(Exception, match="frozen"):
        unusual = jax.jit(lambda x: topk.select(x, 3, ties="high", nan="low").indices)
        unusual(scores()[0].astype("uint16")).tolist()


@pytest.mark.parametrize("dtype", ["float32", "bool"])
@pytest.mark.parametrize(("k", "axis"), [(3, -1), (0, -1), (2, 1)])
def test_top_k_is_that_of_lax(dtype, k, axis):
    x = integers(5, ROWS, COLUMNS).astype(dtype)
    expected = [
        jnp.moveaxis(y, -1, axis) for y in jax.lax.top_k(jnp.moveaxis(x, axis, -1), k)
    ]
    assert_same(list(top_k(x, k, axis=axis)), expected)
    assert_same(list(jax.jit(lambda x: top_k(x, k, axis=axis))(x)), expected)
    with pytest.raises(ValueError, match="k must be from 0 to"):
        top_k(x, 99, axis=axis)
