import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway_indexer.config import urls
from gateway_indexer.extraction.flatten import Flattened
from gateway_indexer.extraction.links import LinkKeys
from gateway_indexer.extraction.model import Declined
from repository.model import SpanKind, page_key
from tests.gateway_indexer.extraction.reading import URL, read, spans


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<title> A\n&amp; B </title><p>he<b>ll</b>o  &lt;you&gt;<p>next", "A & B\nhello <you>\nnext"),
        ("<script>no</script><style>no</style><template>no</template>yes", "\nyes"),
        ("<p hidden>no<p hidden=until-found>yes<textarea>no</textarea><iframe>no</iframe><!-- no > no -->", "\nyes"),
        ("<select><option>no</select><svg><title>no</title></svg><ol><li>one<li>two</ol>", "\none\ntwo"),
        ("<table><tr><td>a<td>b<tr><th>c</table>d<br>e", "\na b\nc\nd\ne"),
        ("<pre>a   b\n\n c</pre>no&nbsp;break hy&shy;phen\x1b[0m", "\na b\nc\nno break hyphen[0m"),
        ("<ruby>漢<rt>かん</rt>字</ruby><a href=/a>Home</a><a href=/b>About</a>", "\n漢字Home About"),
        ("", "\n"),
    ],
)
def test_text(markup, text):
    assert read(markup).text.decode() == text


def test_spans():
    content = read(
        "<title>Title</title><nav>Menu <a href=/>Home</a></nav>"
        "<table><td><h2>In a <a href=b rel=ugc>cell</a></h2></table>"
        "<p>Say <span data-nosnippet>nothing</span> <a href=//elsewhere.example>away</a> <a href=#top>here</a>"
        "<div class='wide footer'>Small print<main>Body</main></div>"
    )
    assert spans(content) == [
        ("TITLE", "Title"),
        ("NAVIGATION", "Menu Home"),
        ("ANCHOR", "Home"),
        ("HEADING", "In a cell"),
        ("NOFOLLOW_ANCHOR", "cell"),
        ("NOSNIPPET", "nothing"),
        ("NAVIGATION", "Small print"),
    ]
    assert list(content.links) == [page_key("http://example.org/"), page_key("http://example.org/docs/b")]


@pytest.mark.parametrize(
    ("head", "headers"), [("<meta name=robots content='max-snippet: 0'>", {}), ("", {"x_robots_tag": "nosnippet"})]
)
def test_nosnippet_covers_the_body(head, headers):
    assert spans(read(f"{head}<p>All <i data-nosnippet>of</i> it", **headers)) == [("NOSNIPPET", "All of it")]


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Late<meta content='follow, NOINDEX' name=' robots'>",
        "<meta name=robots content=index><meta name=gateway-indexer content=noindex>",
        "<meta http-equiv=X-Robots-Tag content=noindex>",
        "<noscript><meta name=robots content=noindex></noscript>",
    ],
)
def test_noindex(markup):
    with pytest.raises(Declined, match="noindex"):
        read(markup)


def test_links_follow_the_base_and_come_from_hidden_menus_frames_and_refreshes():
    content = read(
        "<base href=/v2/><link rel=canonical href=main><meta http-equiv=refresh content='60; URL=next'>"
        "<ul hidden><a href='a?x=1&amp;y=2#z'>a</a></ul><iframe src=b></iframe><a href='c;jsessionid=1'>c</a>"
    )
    assert list(content.followed_links()) == [
        page_key(f"http://example.org/v2/{path}") for path in ("a?x=1&y=2", "b", "next")
    ]
    assert content.canonical == page_key("http://example.org/v2/main")


_ORIGINS = "http://example.org", "http://other.org/"
_PATHS = st.lists(
    st.sampled_from([*"/?#:ab1H.&\\\t ", "../", "./", "//", "http:", "ht", "tp:", "&amp;", "%2e", *_ORIGINS])
).map("".join)


@given(st.lists(st.tuples(_PATHS, _PATHS), max_size=8))
def test_the_link_cache_answers_as_the_url_library_does(pairs):
    link_keys = LinkKeys(None)
    for path, href in pairs * 2:
        base = urls.resolve(URL, f"/x/{path}") or URL
        escaped = html.escape(href, quote=False).replace("\t", "&#9;").encode() + b'"'
        assert list(link_keys.keys(URL, base, escaped)) == [link_keys.key(URL, base, href)]


_TAGS = "a href=/x|a href=/y|nav|main|h1|h2|p|b|td|table|svg|pre|i data-nosnippet|div hidden|select|title|br".split("|")
_TAGS += "span|sup|img alt=é|dt id=a|time datetime=2024-01-01|noscript".split("|")
_PIECES = [*(f"<{tag}>" for tag in _TAGS), *(f"</{tag.split()[0]}>" for tag in _TAGS), " ", "é", "word", "&", "<!--"]


@given(st.lists(st.sampled_from(_PIECES), min_size=20, max_size=80).map("".join))
def test_spans_keep_the_model_s_promises(markup):
    content, last_start, ends = read(markup), 0, {}
    for kind, start, end, link in zip(*[iter(content.spans)] * 4, strict=True):
        group = min(kind, SpanKind.ANCHOR)
        assert max(last_start, ends.get(group, 0)) <= start <= end <= len(content.text)
        assert link < (len(content.links) if group == SpanKind.ANCHOR else 1)
        assert content.text[start:end].decode() == content.text[start:end].decode().strip()
        last_start, ends[group] = start, end
    offsets = [offset for offset, _ in content.fragments]
    assert offsets == sorted(set(offsets)) and all(offset < len(content.text) for offset in offsets)


@given(
    st.lists(
        st.sampled_from(
            [*(piece.encode() for piece in _PIECES), b"<", b'="', b"\xc2", b"/", b"\0", b'<img alt="&', b'"']
        )
    )
)
def test_the_walk_stays_inside_any_input(pieces):
    markup = b"".join(pieces)
    assert len(Flattened(b"", markup).text()) <= 1 + len(markup)


PROSE = "The library is open on Sundays, and anyone with a card can borrow ten books at a time. "
SAMPLES = {
    "shift_jis": "図書館は日曜日も開いています。本を借りるには学生証が必要です。",
    "gbk": "图书馆星期日也开放。借书需要出示学生证，每次最多可以借十本。",
    "euc-kr": "도서관은 일요일에도 문을 엽니다. 책을 빌리려면 학생증이 필요합니다.",
    "windows-1251": "Библиотека открыта и по воскресеньям. Чтобы взять книгу, нужен студенческий билет.",
    "windows-1252": "La bibliothèque est ouverte le dimanche — même l’été, près du café.",
    "utf-8": "Η βιβλιοθήκη είναι ανοιχτή την Κυριακή.",
}


@pytest.mark.parametrize("charset", SAMPLES)
@pytest.mark.parametrize(
    ("content_type", "prefix"),
    [
        ("text/html; charset={}", "<meta charset=koi8-r>"),
        ("text/html; charset=no-such-thing", "<meta charset={}>"),
        ("text/html", ""),
        ('text/plain; charset="{}"', ""),
        ("text/plain", ""),
        ("application/xhtml+xml", '<?xml version="1.0" encoding="{}"?>'),
    ],
)
def test_charsets(charset, content_type, prefix):
    body = (prefix.format(charset) + SAMPLES[charset]).encode(charset)
    assert read(body, content_type.format(charset)).text.decode().endswith(f"\n{SAMPLES[charset]}")


@pytest.mark.parametrize("media_type", ["text/html", "text/plain", "application/xhtml+xml"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_the_header(media_type, encoding):
    assert read("café".encode(encoding), f"{media_type}; charset=iso-8859-1").text.decode().endswith("\ncafé")


def test_plain_text_stays_text_and_its_first_line_is_its_title():
    content = read("\n# Notes\n<meta name=robots content=noindex> & more\fend", "text/plain")
    assert content.text == b"Notes\n# Notes\n<meta name=robots content=noindex> & more end"
    with pytest.raises(Declined, match="unreadable_document"):
        read(b"\x7fELF\0\0\0", "text/plain")


def test_xhtml():
    body = (
        '<html xml:lang="nl"><head><title/><script src="a>b"/></head><body>a&nbsp;b<br/><![CDATA[<c>]]></body></html>'
    )
    content = read(body, "application/xhtml+xml")
    assert (content.text, content.language) == (b"\na b\n<c>", "nl")


@pytest.mark.parametrize(
    ("markup", "headers", "language"),
    [
        ("<html lang=pt-BR>Hello", {"content_language": "de"}, "pt"),
        ("<p>Hello", {"content_language": "de-CH, en"}, "de"),
        ("<p>" + SAMPLES["shift_jis"], {}, "ja"),
        (PROSE, {}, "en"),
        ("<p>404", {}, ""),
        (f"<p>{PROSE * 6}<q>{SAMPLES['windows-1252'] * 3}</q> {PROSE * 6}", {}, "en"),
    ],
)
def test_language(markup, headers, language):
    assert read(markup, **headers).language == language


@pytest.mark.parametrize(
    ("sentence", "language"),
    [
        ("The gardeners water the lilies and the ferns with rain that falls on the roof. ", "en"),
        ("Die Gärtner gießen die Seerosen jeden Morgen mit Regenwasser, wie in Beauty and the Beast. ", "de"),
    ],
)
def test_language_is_guessed_from_most_of_the_text(sentence, language):
    filler = "Im Frühling werden die Beete umgegraben und neue Sträucher gepflanzt, damit sie im Sommer blühen. "
    assert read("<p>" + (sentence + filler * 3 * (language == "de")) * 20).language == language


@given(st.lists(st.sampled_from([*"a <&\t\né£\xa0\xad\x85", "longer", "words "]), max_size=40).map("".join))
def test_text_is_the_same_wherever_its_spaces_and_escapes_fall(text):
    shown = " ".join(text.replace("\xad", "").split())
    assert read(f"<title>t</title><p>{html.escape(text)}").text.decode() == f"t\n{shown}"
