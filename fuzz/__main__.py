"""Builds the kernels under AddressSanitizer, and fuzzes each target with atheris."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from fuzz.targets import TARGETS

CHECKOUT = Path(__file__).parent.parent
WORK = CHECKOUT / "build" / "fuzz"
SOURCES = ("gateway_indexer", "repository", "protos", "fuzz", "rigs")
_COMPILER = {
    "CC": "clang",
    "LDSHARED": "clang -shared",
    "CFLAGS": "-O1 -gline-tables-only -fwrapv -fsanitize=address,fuzzer-no-link",
}
_LIMITS = ("-timeout=10", "-rss_limit_mb=2048", "-max_len=16384")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--seconds", default=600, show_default=True, help="For each target.")
def main(names: tuple[str, ...], seconds: int) -> None:
    """Fuzz the named targets, or all. An input that fails is left in build/fuzz/findings."""
    atheris = find_spec("atheris")
    if not (atheris and atheris.origin and shutil.which("clang")):
        raise click.ClickException("install clang and atheris")
    source = _build()
    environment = os.environ | {
        "LD_PRELOAD": str(Path(atheris.origin).parent.parent / "asan_with_fuzzer.so"),
        "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=64",
        "PYTHONMALLOC": "malloc",  # Python's own allocator would hide the ends of small objects.
    }
    (WORK / "findings").mkdir(exist_ok=True)
    failed = []
    for name in names or TARGETS:
        options = (f"-max_total_time={seconds}", f"-artifact_prefix={WORK}/findings/{name}-", *_LIMITS)
        command = [sys.executable, "-m", "fuzz.engine", name, str(WORK / "corpus" / name), *options]
        if subprocess.run(command, cwd=source, env=environment, check=False).returncode:
            failed.append(name)
    if failed:
        raise click.ClickException(f"findings in {', '.join(failed)}")


def _build() -> Path:
    """A copy of the source, so that the instrumented kernels do not shadow the usual ones."""
    source = WORK / "source"
    for folder in SOURCES:
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("*.so"), dirs_exist_ok=True)
    for file in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy2(CHECKOUT / file, source)
    command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
    subprocess.run(command, cwd=source, env=os.environ | _COMPILER, check=True)
    return source


if __name__ == "__main__":
    main()
