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
    tokens = topk.sample(scores, top_k=convert(LENGTHS[:1] // 700), seeds=1, offsets=0)
    assert type(tokens) is type(scores)
    assert to_numpy(tokens).tolist() == SCORES.argmax(1).tolist()
    flat = convert(0 * SCORES)
    listed, alone = (topk.sample(flat, seeds=x, offsets=0) for x in ([2**40], 2**40))
    assert to_numpy(listed).tolist() == to_numpy(alone).tolist()
    assert len(set(to_numpy(alone).tolist())) == 3

    narrow = convert(numpy.array([[200, 0, 5], [1, 2, 3]], "uint8"))
    values, indices = topk.select(
        narrow, 2, lengths=convert(LENGTHS[1:].astype("uint32"))
    )
    assert to_numpy(values).tolist() == [[200, 5], [3, 2]]


def check_seeding(library):
    logits = library.zeros((8, 700), "float32")
    library.random.seed(3)
    first, second = topk.sample(logits).tolist(), topk.sample(logits).tolist()
    library.random.seed(3)
    assert topk.sample(logits).tolist() == first != second
    unsigned = library.full(8, 2**64 - 5, "uint64")
    listed = topk.sample(logits, seeds=[-5] * 8, offsets=0)
    assert (topk.sample(logits, seeds=unsigned, offsets=0) == listed).all()
    for make in (library.random.default_rng, library.random.RandomState):
        generator = make(3)
        first, second = (topk.sample(logits, generator=generator) for _ in range(2))
        again = topk.sample(logits, generator=make(3))
        assert again.tolist() == first.tolist() != second.tolist()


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


def test_a_masked_array_is_refused():
    masked = numpy.ma.masked_greater(SCORES, 0)
    with pytest.raises(TypeError, match=r"^scores .* array\.filled"):
        topk.select(masked, K)
    with pytest.raises(TypeError, match=r"^lengths .* array\.filled"):
        topk.select(SCORES, K, lengths=numpy.ma.masked_greater(LENGTHS, 500))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_the_types_of_ml_dtypes(name):
    scores = SCORES.astype(getattr(pytest.importorskip("ml_dtypes"), name))
    values, indices = topk.select(scores, K)
    assert indices.tolist() == [best(row.astype("float32"), K) for row in scores]
    assert values.tobytes() == numpy.take_along_axis(scores, indices, 1).tobytes()


def test_cupy(gpu):
    cupy = pytest.importorskip("cupy")
    check(cupy.asarray, cupy.asnumpy)
    check_seeding(cupy)
    with cupy.cuda.Stream(non_blocking=True):
        check(cupy.asarray, cupy.asnumpy)
    assert topk.select(cupy.arange(9)[::-1], 2).indices.tolist() == [0, 1]
    upside_down = cupy.asarray(SCORES.astype("float16"))[::-1, ::-2]
    expected = [best(row, K) for row in SCORES[::-1, ::-2]]
    assert topk.select(upside_down, K).indices.tolist() == expected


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


def test_a_jax_key_needs_no_offsets(device, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices(device)[0]):
        # Two rows, so that a plain key has as many words as there are rows.
        logits = jax.numpy.zeros((2, 700))
        first, again, second = (
            topk.sample(logits, seeds=key).tolist()
            for key in (jax.random.key(1), jax.random.PRNGKey(1), jax.random.key(2))
        )
        assert first == again and len({*first, *second}) == 4
        keys = jax.random.split(jax.random.key(1))
        alone = [topk.sample(logits[0], seeds=key).item() for key in keys]
        for each in (keys, jax.random.key_data(keys)):
            assert topk.sample(logits, seeds=each).tolist() == alone
        words = jax.numpy.array([1, 2], "uint32")
        for ambiguous in (logits, jax.numpy.zeros((2, 3, 700))):
            with pytest.raises(ValueError, match="could be keys"):
                topk.sample(ambiguous, seeds=words, offsets=0)
        assert (
            topk.sample(logits, seeds=words.astype("int32"), offsets=0).tolist()
            == topk.sample(logits, seeds=[1, 2], offsets=0).tolist()
        )
