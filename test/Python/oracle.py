"""The definition of a selection, in plain Python."""

import torch

import topk


def best(row, k, begin=0, end=None, *, largest=True, ties_high=False):
    """The window's k best indices from its begin, best first. There is no NaN."""
    window = row.tolist()[begin : None if end is None else max(end, 0)]
    indices = range(len(window))
    order = reversed(indices) if ties_high else indices
    return sorted(order, key=window.__getitem__, reverse=largest)[:k]


def padded(indices, width):
    return indices + [-1] * (width - len(indices))


def assert_rows(actual, expected, *, ordered=False, dtype=torch.int32):
    """Each row holds the expected indices, and then -1."""
    assert actual.dtype == dtype
    for row, wanted in zip(actual.tolist(), expected, strict=True):
        if not ordered:
            row[: len(wanted)], wanted = sorted(row[: len(wanted)]), sorted(wanted)
        assert row == padded(wanted, len(row))


def tied_scores(rows, columns=700, dtype=torch.float32):
    """Scores with many ties, so that the rule for them shows."""
    return torch.randint(-60, 60, (rows, columns)).to(dtype)


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


def page_table(rows, columns):
    return torch.randperm(rows * columns).view(rows, columns).int()


def seeded(x, seeds, **settings):
    return topk.sample(x, seeds=seeds, offsets=2, **settings)
