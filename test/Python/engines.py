"""The engines' own Python, from their wheels, with mocks for what needs a GPU."""

import ast
import importlib.util
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import pytest


def download(requirement, folder):
    """The wheel alone. Only its Python is read, so any platform's will do."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    platform = ["--python-version=3.12", "--platform=manylinux_2_34_x86_64"]
    options = ["--only-binary=:all:", "--dest", folder]
    subprocess.run([*command, *platform, *options, requirement], check=True)
    return zipfile.ZipFile(next(folder.glob("*.whl")))


def installed(package):
    """Reads a package's files as a wheel's, without importing it, or skips the test."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        pytest.skip(f"{package} is not on Python's path")
    root = Path(spec.origin).parents[1]
    return types.SimpleNamespace(read=lambda member: (root / member).read_bytes())


def parse(wheel, module):
    return ast.parse(wheel.read(module.replace(".", "/") + ".py"))


def run_alone(wheel, name, stand_in, monkeypatch):
    """Runs one module, with `stand_in` for each that it imports from its package."""
    tree, package = parse(wheel, name), name.partition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(package):
            monkeypatch.setitem(sys.modules, node.module, stand_in)
    module = types.ModuleType(name)
    monkeypatch.setitem(sys.modules, name, module)
    exec(compile(tree, name, "exec"), vars(module))
    return module


def mount(wheel, name, folder, monkeypatch):
    """Lets a subpackage's modules be imported, without running any `__init__`."""
    path = name.replace(".", "/")
    members = [member for member in wheel.namelist() if member.startswith(path + "/")]
    wheel.extractall(folder, [x for x in members if not x.endswith("/__init__.py")])
    monkeypatch.syspath_prepend(folder)
    top = types.ModuleType(name.partition(".")[0])
    top.__path__ = [str(folder / top.__name__)]
    monkeypatch.setitem(sys.modules, top.__name__, top)


def parameters(function):
    """Each parameter's name, whether it is keyword-only, and its default's source."""
    given = function.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    return [
        (argument.arg, argument in given.kwonlyargs, default and ast.unparse(default))
        for argument, default in zip(
            given.args + given.kwonlyargs, defaults + given.kw_defaults, strict=True
        )
    ]
