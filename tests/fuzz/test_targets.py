"""Keeps the fuzz targets in working order. `make fuzz` does the fuzzing."""

import random
import subprocess
import sys

import pytest

from fuzz.__main__ import CHECKOUT, SOURCES
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_reach_the_end_and_damaged_ones_do_no_harm(name):
    target, chance = TARGETS[name], random.Random(1)
    with target.patches():
        for seed in target.seeds():
            assert target.run(seed)
            for _ in range(50):
                damaged = bytearray(seed)
                damaged[chance.randrange(len(seed))] = chance.randrange(256)
                target.run(bytes(damaged))


def test_the_targets_need_no_folder_that_the_instrumented_copy_lacks(tmp_path):
    for folder in SOURCES:
        (tmp_path / folder).symlink_to(CHECKOUT / folder)
    script = "from fuzz.targets import TARGETS; print(all(list(target.seeds()) for target in TARGETS.values()))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "True\n"
