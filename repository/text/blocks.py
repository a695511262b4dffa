# cython: infer_types=True, binding=False
"""A page as a list of text blocks: the lines of its text, of which the title is the first, and its description."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import replace

import cython

from repository.model import MAX_DESCRIPTION_CHARACTERS, Page
from repository.text.cuts import Cuts
from repository.text.layout import block_hash


def block_hashes(text: bytes, description: str = "") -> array[int]:
    """The hash of each line in order, and then of the description if there is one."""
    hashes = array("Q", map(block_hash, text.split(b"\n")))
    if description:
        hashes.append(description_hash(description))
    return hashes


def keep_blocks(page: Page, hashes: Iterable[int], hash_bytes: int = 8) -> Page | None:
    """The page with only these text blocks: itself if it loses nothing, and None if it loses all of its body.

    Shorter hashes are the top bytes of the whole ones.
    """
    wanted, shift = set(hashes), 64 - 8 * hash_bytes
    lines: list[bytes] = page.text.split(b"\n")
    lost: list[tuple[int, int]] = []
    start: cython.Py_ssize_t = 0
    for line in lines:
        if line and block_hash(line) >> shift not in wanted:
            lost.append((start, start + len(line) + (start > 0)))  # The title leaves its line break.
        start += len(line) + 1
    if page.description and description_hash(page.description) >> shift not in wanted:
        page = replace(page, description="")
    if not lost:
        return page
    page = cut(page, lost)
    return page if page.text.partition(b"\n")[2].strip(b"\n") or not any(lines[1:]) else None


def cut(page: Page, ranges: list[tuple[int, int]]) -> Page:
    """The page without these ranges of its text, which are in order and apart, and without the links in them."""
    page = replace(page)
    Cuts(page.text, ranges).apply(page)
    return page


def description_hash(description: str) -> int:
    return block_hash(description[:MAX_DESCRIPTION_CHARACTERS].encode(errors="replace"))
