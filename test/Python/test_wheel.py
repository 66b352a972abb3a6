"""The wheel that TOPK_WHEEL names, in an environment that holds nothing else."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

LOGITS = Path(__file__).parents[2] / "examples" / "gpt2-logits.npy"

# Ours, and those that manylinux allows.
SYSTEM = {"c", "dl", "m", "pthread", "rt", "z", "gcc_s", "stdc++", "topk"}

# Words of each notice that the wheel must hold.
NOTICES = {
    "Boost": "Boost Software License",
    "bzip2": "Julian R Seward",
    "CLI11": "University of Cincinnati",
    "DLPack": "dlpack",
    "GCC": "GCC RUNTIME LIBRARY EXCEPTION",
    "glibc": "GNU C Library",
    "libarchive": "Tim Kientzle",
    "liblzma": "Lasse Collin",
    "LLVM": "LLVM Exceptions",
    "MLIR": "LLVM Exceptions",
    "nlohmann-json": "Niels Lohmann",
    "pybind11": "Wenzel Jakob",
    "zstd": "Yann Collet",
}


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel():
    if "TOPK_WHEEL" not in os.environ:
        pytest.skip("TOPK_WHEEL names no wheel")
    return Path(os.environ["TOPK_WHEEL"])


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("clean")
    venv.create(prefix, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", prefix / "bin" / "python"]
    output(*pip, "install", "--no-index", wheel, env={})
    return prefix


@pytest.fixture(scope="module")
def package(prefix):
    (package,) = prefix.glob("lib/*/site-packages/topk")
    return package


@pytest.fixture(scope="module")
def sysroot():
    if "TOPK_SYSROOT" not in os.environ:
        pytest.skip("TOPK_SYSROOT is not set, so the wheel is not for manylinux")
    return Path(os.environ["TOPK_SYSROOT"])


def test_it_is_small(wheel):
    assert wheel.stat().st_size < 60e6


def test_the_package_imports_and_is_typed(prefix):
    code = "import topk; print(topk.__path__[0])"
    package = Path(output(prefix / "bin" / "python", "-c", code, env={}).strip())
    assert package.is_relative_to(prefix) and (package / "py.typed").exists()


def test_the_command_selects(prefix, tmp_path):
    command = [prefix / "bin" / "topk", "select", LOGITS, "-k", "1", "--check"]
    assert "6342" in output(*command, env={"TOPK_CACHE_DIR": str(tmp_path)})


def test_it_needs_only_the_systems_libraries(package):
    dynamic = output("readelf", "-d", package / "bin" / "topk", *package.rglob("*.so"))
    needed = set(re.findall(r"Shared library: \[lib(.*?)\.so", dynamic))
    # Only the link for manylinux takes LLVM's zstd from an archive.
    allowed = SYSTEM if "TOPK_SYSROOT" in os.environ else SYSTEM | {"zstd"}
    assert "topk" in needed and needed <= allowed | {"topk-compiler"}


def test_auditwheel_has_tagged_it(wheel, sysroot):
    assert wheel.name.endswith("-manylinux_2_28_x86_64.whl")


def test_the_extension_leaves_no_system_symbol_unresolved(package, sysroot):
    """A symbol that the old libraries lack gets no version, so auditwheel misses it."""
    symbols = output("nm", "-D", *package.glob("_native*.so"))
    unversioned = re.findall(r" U ([^@\s]+)$", symbols, re.MULTILINE)
    assert unversioned
    assert [x for x in unversioned if not x.startswith(("Py", "_Py", "topk_"))] == []


def test_it_compiles_and_selects_on_the_oldest_libraries(package, sysroot, tmp_path):
    glibc = sysroot / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
    environment = {
        "LD_LIBRARY_PATH": f"{glibc}:{sysroot / 'lib'}",
        "TOPK_CACHE_DIR": str(tmp_path),
    }
    loader, command = glibc / "ld-2.28.so", package / "bin" / "topk"
    loaded = output(loader, "--list", command, env=environment)
    assert f"{glibc}/libc.so.6" in loaded and f"{sysroot}/lib/libstdc++" in loaded
    arguments = ["select", LOGITS, "-k", "1", "--check"]
    assert "6342" in output(loader, command, *arguments, env=environment)


def test_it_holds_the_notices_of_what_it_links(package):
    if not Path("/etc/debian_version").exists():
        pytest.skip("the notices come from Debian's packages")
    folder = package / "share" / "doc" / "topk" / "third-party"
    for name, words in NOTICES.items():
        assert words in (folder / f"{name}.txt").read_text(), name
    assert "Version 2.0" in (folder / "common-licenses" / "Apache-2.0").read_text()


def test_a_driver_that_lacks_a_function_gets_advice(package, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(package / "lib" / "libtopk.so")
    command = [package / "bin" / "topk", "select", LOGITS, "-k", "1", "--device=cuda"]
    done = subprocess.run(
        command, capture_output=True, text=True, env={"LD_LIBRARY_PATH": str(tmp_path)}
    )
    assert done.returncode != 0
    assert re.search("driver is too old.*release 525 or later", done.stderr)


@pytest.mark.parametrize("modules", ["topk, torch", "torch, topk"])
def test_it_shares_a_libstdcxx_with_torch(wheel, modules):
    code = f"import {modules}; print(topk.select(torch.arange(3.0), 1).indices.item())"
    assert output(sys.executable, "-c", code) == "2\n"
