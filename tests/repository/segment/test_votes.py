from array import array

from hypothesis import given
from hypothesis import strategies as st

from repository.model import Page, SpanKind
from repository.segment.segment import Segment
from repository.segment.votes import cut_votes, page_votes, without
from repository.text.blocks import cut
from rigs.segments import build_segment

words = st.lists(st.sampled_from(["fees", "term", "dates", "Map"]), max_size=3).map(" ".join)
kinds = st.sampled_from([SpanKind.ANCHOR, SpanKind.ANCHOR, SpanKind.NOFOLLOW_ANCHOR])


@given(st.lists(st.tuples(words, kinds, st.integers(0, 2), st.booleans()), max_size=8), st.data())
def test_a_cut_loses_the_votes_that_reading_both_pages_whole_would_show(anchors, data):
    page = Page("http://example.org/", 0, b"Title\n", links=array("Q", [1 << 60, 2 << 60, 3 << 60]))
    for text, kind, link, in_navigation in anchors:
        start, end = len(page.text), len(page.text) + len(text)
        page.spans.extend((SpanKind.NAVIGATION, start, end, 0) * in_navigation + (kind, start, end, link))
        page.text += f"{text} ".encode()
    bounds = sorted(data.draw(st.sets(st.integers(6, len(page.text)), max_size=6)))
    kept = cut(page, list(zip(bounds[::2], bounds[1::2], strict=False)))
    old, new = Segment(build_segment([page])), Segment(build_segment([kept]))
    assert cut_votes(old, 0, new, 0) == without(page_votes(old, 0), page_votes(new, 0))
