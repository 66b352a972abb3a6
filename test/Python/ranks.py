"""Runs a test's file as the ranks of a process group."""

import datetime
import os
import subprocess
import sys

import torch
import torch.distributed as dist


def join(backend, path, rank, ranks):
    dist.init_process_group(
        backend,
        store=dist.FileStore(str(path), ranks),
        rank=rank,
        world_size=ranks,
        timeout=datetime.timedelta(minutes=3),
    )


def run_ranks(script, count, folder):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    ranks = [
        subprocess.Popen(
            [sys.executable, script, folder / "store", str(rank), str(count)],
            env=environment,
        )
        for rank in range(count)
    ]
    assert [rank.wait() for rank in ranks] == [0] * count


def run_as_rank(check, store, rank, count):
    join("gloo", store, int(rank), int(count))
    torch.manual_seed(0)
    check()
    dist.destroy_process_group()
