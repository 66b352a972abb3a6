#!/usr/bin/env python3
"""Writes small valid .npy and .safetensors files for topk-fuzz-readers to mutate."""

import argparse
import itertools
import json
import math
import struct
from pathlib import Path

SHAPES = [(), (0, 3), (5,), (2, 3, 2)]
NPY_TYPES = ["<f2", ">f4", "<f8", "<V2", "|i1", ">i4", "<u8"]
SAFETENSORS_BYTES = {"BF16": 2, "F32": 4, "F64": 8, "I64": 8, "U8": 1}


def npy(descr: str, shape: tuple[int, ...], version: int) -> bytes:
    fields = {"descr": descr, "fortran_order": version == 2, "shape": shape}
    header = f"{fields}\n".encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    data = bytes(range(math.prod(shape) * int(descr[-1])))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + data


def safetensors(dtype: str, shape: tuple[int, ...], names: list[str]) -> bytes:
    size = math.prod(shape) * SAFETENSORS_BYTES[dtype]
    records = {
        name: {
            "dtype": dtype,
            "shape": shape,
            "data_offsets": [i * size, (i + 1) * size],
        }
        for i, name in enumerate(names)
    }
    header = json.dumps({"__metadata__": {}, **records}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(range(size)) * len(names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    directory.mkdir(exist_ok=True)
    names = [["x"], ["bias", "scores"]]
    files = [
        *itertools.starmap(npy, itertools.product(NPY_TYPES, SHAPES, [1, 2, 3])),
        *itertools.starmap(
            safetensors, itertools.product(SAFETENSORS_BYTES, SHAPES, names)
        ),
    ]
    for number, contents in enumerate(files):
        (directory / f"seed-{number}").write_bytes(contents)


if __name__ == "__main__":
    main()
