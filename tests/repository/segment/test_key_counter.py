"""A `KeyCounter` counts as a `Counter` does."""

from array import array
from collections import Counter

from hypothesis import example, given
from hypothesis import strategies as st

from repository.codec.key_counter import KeyCounter

KEYS = st.integers(0, 5) | st.integers(0, 2**64 - 1)


@given(st.lists(st.tuples(st.lists(KEYS), st.sampled_from([1, -1]))), KEYS)
@example([(list(range(5000)), 1), ([7], -1), ([7], -1), ([7], 1)], 7)
def test_any_changes(changes, asked):
    ours, theirs = KeyCounter(), Counter()
    for keys, change in changes:
        lacking = []
        for key in keys:
            lacking += [key] * (theirs[key] <= 0)
            theirs[key] += change
        assert ours.add_all(array("Q", keys), change) == lacking
    assert (ours.get(asked), len(ours), ours.items()) == (theirs[asked], len(theirs), list(theirs.items()))
