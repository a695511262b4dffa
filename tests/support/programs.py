"""What a test needs from the machine. Without it the test is skipped, except in CI, where nothing may be skipped."""

import os
import shutil

import pytest


def require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        _give_up(f"needs {', '.join(missing)}")


def require_root() -> None:
    if os.geteuid() != 0:
        _give_up("needs root, to make network namespaces")


def _give_up(reason: str) -> None:
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
