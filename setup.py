"""Compiles the kernels: the modules whose first line is a `# cython:` directive."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

PACKAGES = ("gateway_indexer", "repository")


def kernels() -> list[Extension]:
    sources = sorted(path for package in PACKAGES for path in Path(package).rglob("*.py"))
    return [
        Extension(".".join(path.with_suffix("").parts), [str(path)], extra_compile_args=["-g0"])
        for path in sources
        if path.read_bytes().startswith(b"# cython:")
    ]


setup(
    ext_modules=cythonize(kernels(), build_dir="build/cython", language_level=3),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
