# cython: infer_types=True, cdivision=True
# mypy: no-warn-return-any
"""A list's greatest strength in each range of 64 pages.

Nearly every block of a common word has some strong posting, so the blocks' own peaks let a query skip few. Ranges
are finer, and are the same for all words. A peak is a byte: 0 for no posting, 255 for any strength, and otherwise at
least the strength under the segment's average length, in STEPS to the unit.
"""

from __future__ import annotations

import cython

if not cython.compiled:
    from repository.native import Buffer, Bytes, Size, u8
    from repository.search.match.window import WINDOW, Floats, count_windows
    from repository.segment.blocks import BLOCK_BITS, BLOCK_POSTINGS, PEAK_STEPS, PostingBlock, Postings, weigh
    from repository.segment.postings import COUNTS, MixedList

    Strengths = cython.struct

STEPS = 8.0
UNBOUNDED = 1e9
FLOAT_ROUNDING = 1e-5  # Slack for bounds, which have single precision and must not drop a tie.


def count_ranges(pages: Size) -> Size:
    """Up to the end of the last window."""
    return count_windows(pages) * WINDOW >> 6


def find_peaks(postings: MixedList, start: Size, end: Size, block: PostingBlock, out: Buffer) -> None:
    """For a range of postings, which is one term's. `out` has a zero for each range."""
    for number in range(start >> BLOCK_BITS, (end + BLOCK_POSTINGS - 1) >> BLOCK_BITS):
        base = number << BLOCK_BITS
        if 2 * (end - start) > postings.pages and start <= base and base + BLOCK_POSTINGS < end:
            _spread_block(postings, number, out)  # It spans a few ranges only, so decoding would tell little.
        else:
            postings.decode(block, number, COUNTS)
            _read_block(block, max(0, start - base), min(BLOCK_POSTINGS, end - base), postings.average, out)


def raise_bounds(peaks: Bytes, step: cython.float, bounds: Floats, count: Size) -> None:
    """Make each bound at least the strength of its range's peak, where a peak of 1 stands for `step`."""
    for at in range(count):
        level: cython.int = peaks[at]
        level += (level + 1) >> 8 << 30  # 255 is unbounded. A comparison would keep the loop from being vectorised.
        strength: cython.float = cython.cast(cython.float, level) * step
        bounds[at] = max(bounds[at], strength)


def _spread_block(postings: MixedList, number: Size, out: Buffer) -> None:
    peak = _peak(postings.peaks.get(number) / PEAK_STEPS)
    first: Size = postings.first_pages.get(number)
    end: Size = postings.first_pages.get(number + 1)
    for at in range(max(0, first) >> 6, (min(end, postings.pages) + 63) >> 6):
        out[at] = max(out[at], peak)


def _read_block(block: PostingBlock, first: Size, last: Size, average: float, out: Buffer) -> None:
    strengths = cython.declare(Strengths)
    postings = cython.declare(Postings)  # Cython would miscompile a constructor that is given arrays.
    postings.count, postings.pages = last - first, block.pages + first
    postings.counts, postings.fields = block.counts + first, block.fields + first
    weigh(postings, block.lengths, average, strengths)
    for i in range(postings.count):
        at = postings.pages[i] >> 6
        out[at] = max(out[at], _peak(strengths[i]))


def _peak(strength: float) -> u8:
    return cython.cast(u8, max(1.0, min(strength * STEPS + 1, 255.0)))
