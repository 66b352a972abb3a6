"""Results come back in the input's framework."""

import numpy
import pytest
from oracle import best

import topk

K = 20
SCORES = numpy.random.default_rng(0).integers(-60, 60, (3, 700)).astype("float32")
LENGTHS = numpy.array([700, 300, 100], "int32")


def check(convert, to_numpy):
    scores = convert(SCORES)
    values, indices = topk.select(scores, K, lengths=convert(LENGTHS), order="value")
    assert type(values) is type(indices) is type(scores)
    expected = [best(row, K, 0, end) for row, end in zip(SCORES, LENGTHS, strict=True)]
    assert to_numpy(indices).tolist() == expected
    assert (
        to_numpy(values) == numpy.take_along_axis(SCORES, to_numpy(indices), 1)
    ).all()

    merged = topk.merge(values, indices, 3, order="value")
    assert to_numpy(merged.indices).tolist() == [row[:3] for row in expected]
    blocks = topk.select_blocks(scores, 2, 100, lengths=convert(LENGTHS), order="index")
    assert to_numpy(blocks.indices).tolist() == [[0, 6], [0, 2], [0, -1]]
    tokens = topk.sample(scores, top_k=convert(LENGTHS[:1] // 700), seeds=1)
    assert type(tokens) is type(scores)
    assert to_numpy(tokens).tolist() == SCORES.argmax(1).tolist()
    flat = convert(0 * SCORES)
    listed, alone = (topk.sample(flat, seeds=x) for x in ([2**40] * 3, 2**40))
    assert to_numpy(listed).tolist() == to_numpy(alone).tolist()


def check_seeding(library):
    logits = library.zeros((8, 700), "float32")
    library.random.seed(3)
    first, second = topk.sample(logits).tolist(), topk.sample(logits).tolist()
    library.random.seed(3)
    assert topk.sample(logits).tolist() == first != second
    unsigned = library.full(8, 2**64 - 5, "uint64")
    assert (topk.sample(logits, seeds=unsigned) == topk.sample(logits, seeds=-5)).all()


def test_numpy():
    check(numpy.asarray, numpy.asarray)
    check_seeding(numpy)


def test_numpy_in_reverse_and_read_only():
    scores = numpy.broadcast_to(SCORES[0, ::-1], (2, 700))
    indices = topk.select(scores, K).indices
    assert sorted(indices[1]) == sorted(best(scores[1], K))

    indices.flags.writeable = False
    with pytest.raises(ValueError, match=r"out\.indices is read-only"):
        topk.select(scores, K, out=(None, indices))


def test_cupy(gpu):
    cupy = pytest.importorskip("cupy")
    check(cupy.asarray, cupy.asnumpy)
    check_seeding(cupy)
    with cupy.cuda.Stream(non_blocking=True):
        check(cupy.asarray, cupy.asnumpy)


def test_jax(device, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    place = jax.devices(device)[0]
    check(lambda array: jax.device_put(array, place), numpy.asarray)

    scores = jax.device_put(SCORES, place)
    with pytest.raises(TypeError, match="out cannot be used with JAX"):
        topk.select(scores, K, out=(scores, scores))
    with pytest.raises(TypeError, match="seeds must be given with JAX"):
        topk.sample(scores)
    with pytest.raises(TypeError, match=r"jax\.jit"):
        jax.jit(lambda x: topk.select(x, K).indices)(scores)
