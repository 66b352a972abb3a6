#!/usr/bin/env python3
"""Writes small files of each format for topk-fuzz-readers to mutate."""

import argparse
import io
import itertools
import json
import math
import struct
import zipfile
from pathlib import Path

SHAPES = [(), (0, 3), (5,), (2, 3, 2)]
NPY_TYPES = ["<f2", ">f4", "<f8", "<V2", "<V1", "<f1", "|i1", ">i4", "<u8"]
SAFETENSORS_BYTES = {"BF16": 2, "F8_E4M3": 1, "F32": 4, "F64": 8, "I64": 8, "U8": 1}
ZIP_NAMES = [["x.npy"], ["bias.npy", "scores.npy"], ["dump/data.pkl"]]
ZIP_METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
PICKLES = [b"\x80\x04\x95", b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"]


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


def npz(names: list[str], method: int, zip64: bool) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name in names:
            with archive.open(name, "w", force_zip64=zip64) as entry:
                entry.write(npy(">i4", (2, 3), 1))
    return file.getvalue()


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
        *itertools.starmap(
            npz, itertools.product(ZIP_NAMES, ZIP_METHODS, [False, True])
        ),
        *PICKLES,
    ]
    for number, contents in enumerate(files):
        (directory / f"seed-{number}").write_bytes(contents)


if __name__ == "__main__":
    main()
