import contextlib
from array import array
from random import Random

import msgpack
import pytest
import xxhash
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from repository.codec.columns import Column, pack
from repository.codec.errors import FormatError, VersionError
from repository.codec.file import SectionFile, SectionWriter
from repository.codec.records import Records, writing_records
from repository.errors import Error
from repository.model import (
    MAX_BATCH_PAGES,
    MAX_DESCRIPTION_CHARACTERS,
    MAX_FRAGMENTS,
    MAX_TEXT_BYTES,
    Batch,
    Page,
    SpanKind,
    page_key,
)
from repository.search.coordinator import complete
from repository.search.snapshot import LiveSegment, Snapshot
from repository.segment.merge import merge_segments
from repository.segment.segment import Segment
from repository.text.tokeniser import terms
from repository.wire.batch import MAX_UNPACKED_BYTES, decode_batch, encode_batch, receive_batch
from rigs.segments import build_segment
from tests.repository.search.nodes import Index, node
from tests.repository.search.pages import TIME, any_pages, page, prose


def batch(pages=(), **parts):
    return Batch(b"g" * 16, 7, "campus", "public", TIME, list(pages), **parts)


def merged(sources):
    pieces = []
    numbers = merge_segments(sources, pieces.append)
    return b"".join(pieces), numbers


def contents(segment):
    return [segment.page(number) for number in range(len(segment))]


def sample(count=12, words=60, seed=1):
    random = Random(seed)
    return [
        page(f"{seed}/{n}", f"Café {n}", (SpanKind.ANCHOR, "McHome", "1/0"), prose(random, words), language="en")
        for n in range(count)
    ]


keys = st.integers(0, 2**64 - 1)


@given(any_pages, st.dictionaries(keys, st.integers(0, TIME)), st.dictionaries(keys, st.integers(1, 10**9)))
def test_a_batch_round_trips(pages, removals, visits):
    broken = {1: True, 2**64 - 1: False}
    sent = batch(pages, removals=removals, visits=visits, broken=broken, traffic={"requests": 3})
    received = decode_batch(encode_batch(sent))
    assert received == receive_batch(sent)
    assert received.broken == broken
    assert (received.gateway, received.sequence, received.audience, received.time) == (b"g" * 16, 7, "public", TIME)
    assert (received.removals, received.visits, received.traffic) == (removals, visits, {"requests": 3})
    segment = Segment(received.segment)
    assert contents(segment) == pages
    assert [segment.find(page_key(each.url)) for each in pages] == list(range(len(pages)))
    assert segment.find(12345) is None
    assert segment.network(0) == "campus"


@given(any_pages, st.data())
def test_a_merge_equals_a_segment_of_the_live_pages(pages, data):
    live = bytes([1] + [data.draw(st.booleans()) for _ in pages[1:]])
    cut = data.draw(st.integers(0, len(pages)))
    parts = [(pages[:cut], live[:cut]), (pages[cut:], live[cut:])]
    file, numbers = merged([(Segment(build_segment(some)), flags) for some, flags in parts if some])
    kept = [each for each, flag in zip(pages, live, strict=True) if flag]
    segment, direct = Segment(file), Segment(build_segment(kept))
    assert contents(segment) == kept
    assert [number for some in numbers for number in some] == [kept.index(p) if p in kept else -1 for p in pages]
    assert segment.file.slice(*segment.file.section("postings")) == direct.file.slice(*direct.file.section("postings"))


def test_long_lists_and_records_span_blocks_and_merges():
    groups = [sample(300, 400, seed) for seed in range(3)]
    lives = [bytes(n % 7 != 0 or n > 150 for n in range(300)), bytes(300), b"\1" * 300]
    file, _ = merged([(Segment(build_segment(group)), live) for group, live in zip(groups, lives, strict=True)])
    kept = [
        each for group, live in zip(groups, lives, strict=True) for each, flag in zip(group, live, strict=True) if flag
    ]
    segment = Segment(file)
    assert [segment.text(n) for n in range(len(segment))] == [each.text for each in kept]
    held = [set(terms(each.text.decode())) for each in kept]
    expected = sorted(term for term in set().union(*held) if term.startswith("w1"))
    found = {term.decode(): end - start for term, start, end in segment.postings.terms(b"w1")}
    assert list(found) == expected
    assert found == {term: sum(term in words for words in held) for term in expected}


@given(st.lists(st.integers(0, 40) | st.integers(0, 2**64 - 1) | st.integers(2**64 - 9, 2**64 - 1)), st.data())
def test_a_column_finds_the_first_of_a_value_however_they_are_spread(values, data):
    values.sort()
    pieces = []
    out = SectionWriter(pieces.append, b"TEST", 1)
    out.add("values", pack(array("Q", values)))
    out.finish({})
    column = Column(SectionFile(b"".join(pieces), "test", b"TEST", 1), "values")
    for value in [*values, 0, 2**64 - 1, data.draw(st.integers(0, 2**64 - 1))]:
        assert column.find(value) == (values.index(value) if value in values else None)


def test_a_page_with_too_long_a_description_or_too_many_fragments_is_kept():
    fragments = [(0, "x" * 200), *((n, f"part{n}") for n in range(1, 2 * MAX_FRAGMENTS))]
    segment = Segment(build_segment([page("a", "A", "a " * 9000, description="é" * 999, fragments=fragments)]))
    assert segment.page(0).description == "é" * MAX_DESCRIPTION_CHARACTERS
    kept = segment.page(0).fragments
    assert (kept[0], kept[7], kept[-1][1], len(kept)) == ((0, ""), (7, "part7"), "", MAX_FRAGMENTS)


def test_a_batch_holds_all_its_pages_however_many_fragments_they_have():
    fragments = [(0, "東" * 128)] * MAX_FRAGMENTS
    segment = Segment(build_segment([page(str(n), fragments=fragments) for n in range(60)]))
    assert (len(segment), segment.page(0).fragments, segment.page(59).fragments) == (60, fragments, [])


def test_a_merge_erases_dropped_pages():
    secret = page("http://gone.example/zyzzyva", "Zyzzyva", "zyzzyva", description="zyzzyva")
    file, _ = merged([(Segment(build_segment([*sample(), secret])), b"\1" * 12 + b"\0")])
    segment = Segment(file)
    assert b"yzzyva" not in file + segment.texts.read(0, segment.texts.bounds(11)[1])
    assert b"gone.example" not in file


@pytest.mark.parametrize("unit", ["a ", "a", ".", "中", "ﷺ ", "É "])
def test_the_largest_page_round_trips(unit):
    text = b"\n" + unit.encode() * ((MAX_TEXT_BYTES - 1) // len(unit.encode()))
    assert Segment(decode_batch(encode_batch(batch([Page("http://example.org/", 1, text)]))).segment).text(0) == text


@given(st.lists(st.text("aZ09 .+#@[`{/:", max_size=90) | st.sampled_from(["é", "\u0301", "東", "—"]), max_size=8))
def test_long_stretches_of_ascii_are_cut_as_queries_are(pieces):
    text = "\n" + "".join(pieces)
    segment = Segment(build_segment([Page("http://example.org/", 1, text.encode())]))
    assert segment.column("words")[0] == len(terms(text))
    assert {term.decode() for term, _, _ in segment.postings.terms(b"")} == set(terms(text))


def test_a_text_that_ends_inside_a_character_is_refused():
    data = encode_batch(batch([Page("http://example.org/", 1, "\nabcdeé".encode())]))
    content = zstandard.decompress(data[4:])
    sizes = bytes([8, 1, 1])  # Of the text and the path, and the number of words.
    assert content.count(sizes) == 1
    with pytest.raises(FormatError, match="not UTF-8"):
        decode_batch(data[:4] + zstandard.compress(content.replace(sizes, bytes([7, 2, 1]))))


def test_a_passage_that_pages_share_is_sent_once():
    passage = prose(Random(1), 2000)
    one, ten = ([page(str(n), "", passage) for n in range(count)] for count in (1, 10))
    assert len(encode_batch(batch(ten))) < 3 * len(encode_batch(batch(one)))


@pytest.mark.parametrize("seed", range(4))
def test_many_words_in_every_style_come_off_the_wire_as_they_are(seed):
    random = Random(seed)
    separators = (
        [" "] * 5000 + [", ", "\n", " — "] * 300 + [f" {n:b}".translate({48: "(", 49: ";"}) for n in range(9000)]
    )
    styles = [str.lower] * 5 + [str.upper, str.title, lambda word: f"é{word}X", lambda word: f"E{word}x"]
    words = prose(random, 400).split()
    texts = [
        "".join(random.choice(styles)(word) + random.choice(separators) for word in words[random.randrange(400) :])
        for _ in range(150)
    ]
    sent = batch(Page(f"http://example.org/{n}", 1, text.encode()) for n, text in enumerate(texts))
    received = decode_batch(encode_batch(sent))
    assert contents(Segment(received.segment)) == sent.pages
    assert received == receive_batch(sent)


def test_a_batch_that_claims_too_many_words_is_refused():
    data = encode_batch(batch([page(str(n)) for n in range(2000)]))
    content = zstandard.decompress(data[4:])
    end = 4 + int.from_bytes(content[:4], "little")
    header = msgpack.unpackb(content[4:end])
    for row in header[5]:
        row[8] = row[9] = 16_000  # The size of the path, and the words.
    packed = msgpack.packb(header)
    with pytest.raises(FormatError, match="impossible"):
        decode_batch(data[:4] + zstandard.compress(len(packed).to_bytes(4, "little") + packed + content[end:]))


@pytest.mark.parametrize("gaps", [[[-1]], [[1, 2]], [[1], [1]], [[MAX_TEXT_BYTES + 1]]])
def test_fragments_that_do_not_fit_their_pages_are_refused(gaps):
    data = encode_batch(batch([page("a", fragments=[(1, "top")])]))
    content = zstandard.decompress(data[4:])
    end = 4 + int.from_bytes(content[:4], "little")
    *fields, _, names = msgpack.unpackb(content[4:end])
    packed = msgpack.packb([*fields, gaps, names])
    with pytest.raises(FormatError, match=r"fragments|malformed"):
        decode_batch(data[:4] + zstandard.compress(len(packed).to_bytes(4, "little") + packed + content[end:]))


@pytest.mark.parametrize(
    "fragments",
    [([[]] * (MAX_BATCH_PAGES + 1), []), ([], [[]] * (MAX_BATCH_PAGES + 1)), ([], [[""] * (MAX_FRAGMENTS + 1)])],
)
def test_lists_of_fragments_are_refused_by_their_length_before_they_take_memory(fragments):
    data = encode_batch(batch())
    content = zstandard.decompress(data[4:])
    end = 4 + int.from_bytes(content[:4], "little")
    packed = msgpack.packb([*msgpack.unpackb(content[4:end])[:-2], *fragments])
    with pytest.raises(FormatError, match="length <="):
        decode_batch(data[:4] + zstandard.compress(len(packed).to_bytes(4, "little") + packed + content[end:]))


@given(st.lists(st.text("aAzZéÉßẞİıǅﬁЖж한\u0301", min_size=1, max_size=80), max_size=20))
def test_any_spelling_comes_off_the_wire_as_it_was(words):
    sent = Page("http://example.org/", TIME, f"\n{' '.join(words)}".encode())
    assert Segment(decode_batch(encode_batch(batch([sent]))).segment).text(0) == sent.text


def test_a_visit_takes_ten_bytes():
    visits = {page_key(f"http://example.org/{n}"): 1 + n % 3 for n in range(1000)}
    data = encode_batch(batch(visits=visits))
    assert len(data) <= 10 * len(visits)
    assert decode_batch(data).segment == b""


@pytest.mark.parametrize(
    "spans", [[1, 0, 99, 0], [9, 0, 1, 0], [4, 0, 1, 0], [1, 2, 3, 0, 2, 1, 2, 0], [1, 0, 3, 0] * 2]
)
def test_unsound_spans_are_not_sent(spans):
    with pytest.raises(Error, match="spans"):
        encode_batch(batch([Page("http://example.org/", 1, b"a\nbcd", array("I", spans))]))


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ([Page("http://example.org/", 1, b"\n\xff")], "not UTF-8"),
        ([page("same"), page("https://example.org/same")], "a page twice"),
        ([page("javascript://x/")], "malformed"),
        ([page("a\nb")], "malformed"),
        ([page("a", tags=("two words",))], "malformed"),
        ([page("early", seen_at=-1)], "impossible"),
    ],
)
def test_unsound_pages_are_refused(pages, cause):
    with pytest.raises(FormatError, match=cause):
        decode_batch(encode_batch(batch(pages)))


def test_a_batch_that_is_cut_extended_or_oversized_is_refused():
    data = encode_batch(batch(sample(2)))
    bomb = data[:4] + zstandard.compress(bytes(MAX_UNPACKED_BYTES + 1))
    unsized = data[:4] + zstandard.ZstdCompressor(write_content_size=False).compress(zstandard.decompress(data[4:]))
    for bad in [*(data[:size] for size in range(len(data))), data + b"\0", bomb, unsized]:
        with pytest.raises(FormatError):
            decode_batch(bad)
    with pytest.raises(VersionError):
        decode_batch(data[:3] + b"\x63" + data[4:])


def test_a_forged_batch_is_refused_or_gives_a_sound_segment():
    data = encode_batch(batch(sample(5)))
    content, random, refused = zstandard.decompress(data[4:]), Random(2), 0
    for at in range(len(content)):
        forged = bytearray(content)
        forged[at] ^= 1 << random.randrange(8)
        try:
            segment = Segment(decode_batch(data[:4] + zstandard.compress(forged)).segment)
        except FormatError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert contents(Segment(merged([(segment, b"\1" * len(segment))])[0])) == contents(segment)
    assert refused > len(content) / 2


def test_any_damage_to_a_segment_is_found():
    file = build_segment(sample(3))
    flipped = (file[:at] + bytes([file[at] ^ 0x10]) + file[at + 1 :] for at in range(len(file)))
    for bad in [*flipped, *(file[:size] for size in range(0, len(file), 7)), file + b"\0"]:
        with pytest.raises(FormatError, match=r"^one\.segment .*$"):
            Segment(bad, "one.segment").page(0)


def test_damage_spoils_only_what_reads_it():
    pages = sample(200, 1500)
    file = bytearray(build_segment(pages))
    offset, size = Segment(file).file.section("texts")
    file[offset + size // 2] ^= 1
    segment = Segment(bytes(file))
    assert segment.text(0) == pages[0].text
    with pytest.raises(FormatError, match="checksum"):
        contents(segment)
    with pytest.raises(FormatError, match="checksum"):
        segment.verify()


def test_a_forged_segment_with_good_checksums_causes_no_crash():
    file = build_segment(sample(4, 30))
    body = len(file) - 16 - int.from_bytes(file[-16:-8], "little") - 8
    random, readable = Random(3), 0
    for at in range(8, body):
        forged = bytearray(file)
        forged[at] ^= 1 << random.randrange(8)
        forged[body : body + 8] = xxhash.xxh3_64_intdigest(forged[:body]).to_bytes(8, "little")
        with contextlib.suppress(FormatError):
            segment = Segment(bytes(forged))
            contents(segment)
            segment.postings.terms(b"")
            index = Index(node(LiveSegment(segment, b"\1\0\1\1", array("d", [0] * 4))))
            index.search('cafe w1* "w1 w2" OR title:1 lang:en', facets=True, explain=True)
            merged([(segment, b"\1\0\1\1")])
            readable += 1
    assert 0 < readable < body - 8


@pytest.mark.parametrize(("count", "forgeries"), [(2500, 300), (32_000, 150)], ids=["one window", "pruned"])
def test_forged_lists_of_many_blocks_cause_no_crash_and_spoil_no_later_query(count, forgeries):
    random, chunk = Random(4), 1 << 15
    pages = [page(str(n), "", " ".join(random.choices(["a", "b", "c", "ca"], k=1 + n % 7))) for n in range(count)]
    parts = [pages[start : start + 2500] for start in range(0, count, 2500)]
    file, _ = merged([(Segment(build_segment(part)), b"\1" * len(part)) for part in parts])
    places = [Segment(file).file.section(name) for name in ("postings", "postings.first_pages", "postings.peaks")]
    body = msgpack.unpackb(file[-16 - int.from_bytes(file[-16:-8], "little") : -16])[0]

    def search(content):
        index = Index(Snapshot((LiveSegment(Segment(content), b"\0" + b"\1" * (count - 1), array("d", [0] * count)),)))
        results = [index.search(query, snippets=False) for query in ("b c", "b OR c", '"c b a"', "abc")]
        return results, complete(index.nodes(), "a b c")

    sound = search(file)
    for _ in range(forgeries):
        forged = bytearray(file)
        for offset, size in random.choices(places, [8, 2, 1], k=3):
            at = offset + random.randrange(size)
            forged[at] = random.randrange(256)
            start, checksum = at // chunk * chunk, body + at // chunk * 8
            digest = xxhash.xxh3_64_intdigest(forged[start : min(start + chunk, body)])
            forged[checksum : checksum + 8] = digest.to_bytes(8, "little")
        with contextlib.suppress(FormatError):
            search(bytes(forged))
    assert search(file) == sound


def test_a_record_that_ends_before_it_starts_is_damage():
    pieces = []
    out = SectionWriter(pieces.append, b"TEST", 1)
    with writing_records(out, "texts") as records:
        records.write(b"abc")
    out.add("texts.starts", pack(array("Q", [2**64 - 1, 2])))
    out.finish({})
    with pytest.raises(FormatError, match="impossible size"):
        Records(SectionFile(b"".join(pieces), "file", b"TEST", 1), "texts", 1).bounds(0)
