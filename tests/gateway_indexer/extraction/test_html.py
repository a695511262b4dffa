"""What a reader of an HTML page would find, and what the page says about itself."""

import json
from datetime import UTC, datetime

import pytest

from gateway_indexer.extraction.model import ContentRules, Declined
from repository.model import page_key
from tests.gateway_indexer.extraction.reading import lines, read, spans, title


def linked_data(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def time_of(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 1_000_000


@pytest.mark.parametrize(
    "markup",
    [
        '<button aria-controls="a b">?</button><p>Between<div id=b hidden>found</div>',
        "<div id=b hidden>found</div><a href=#b>?</a>",
        "<div id=b hidden>found</div><button data-bs-target=#b>?</button>",
        "<h3><button aria-expanded=false>?</button></h3><div hidden>found</div>",
        "<section hidden role=tabpanel>found</section>",
        '<template id="B:1"></template><div hidden id="S:1a"><p>found</div>',
        "<noscript><style>unseen</style><p>found</noscript>",
        "<body><noscript><p>found</noscript>",
        '<img alt="found">',
        "<svg><title>unseen</title><desc>unseen</desc><defs><text>unseen</text></defs><path/><text>found</text></svg>",
        "<meta name=description content=found><meta property=og:description content=unseen>",
        "<meta property=og:description content=found>",
        linked_data({"@graph": [{"@type": "WebSite", "name": "unseen"}, {"location": {"name": "found"}}]}),
        "<script type=application/ld+json>{unseen</script>found",
    ],
)
def test_text_that_a_reader_or_an_engine_finds(markup):
    found = lines(f"<body>{markup}")
    assert "found" in found and "unseen" not in "".join(found)


@pytest.mark.parametrize(
    "markup",
    [
        "<div hidden>unseen</div>",
        "<div hidden id=b>unseen <img alt=unseen></div><button aria-controls=bb></button><a href=/other#b></a>",
        "<div hidden><div role=tabpanel hidden>unseen</div></div>",
        "<button aria-expanded=false aria-controls=a></button><div hidden>unseen</div>",
        "<button aria-expanded=false></button><ul></ul><div hidden>unseen</div>",
        "<noscript><p>Unseen: this site needs JavaScript.</noscript>",
        "<noscript><meta http-equiv=refresh content='0; url=/plain'><style>unseen</style></noscript>",
    ],
)
def test_text_that_stays_out(markup):
    assert lines(f"<p>Seen</p>{markup}") == ["Seen"]


def test_an_unclosed_element_in_noscript_does_not_swallow_the_page():
    assert lines("<body><noscript>Plain<iframe src=/count /></noscript><p>Rest") == ["Plain", "Rest"]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Okonkwo<sup>1</sup>, Li<sup><a href=#n>2</a></sup>, Böll<sup>a</sup>", "Okonkwo 1, Li 2, Böll a"),
        ("<sup>1</sup>Department, Adam<sup>2</sup>", "1 Department, Adam 2"),
        ("1<sup>st</sup> XIX<sup>e</sup> 5 km<sup>2</sup> CO<sub>2</sub>", "1st XIXe 5 km2 CO2"),
        ("<span class=a>Verhoeven</span><span class=b>Registrar</span>", "Verhoeven Registrar"),
        ("<span>red</span><span><b>blue</b></span><time>2024</time>", "red blue 2024"),
        ("<span>Иванов</span><span>декан</span> <b>Name</b><span>Role</span>", "Иванов декан Name Role"),
        ("<span>1</span><span>Intro</span>", "1 Intro"),
        ("<span class=cap>H</span>arvest <span>É</span><span>t</span><span>é</span>", "Harvest Été"),
        ("<span lang=en>Har</span><span style=color:red>vest</span> <b>Har</b><span>vest</span>", "Harvest Harvest"),
        ("<span>図書</span><span>館</span>", "図書館"),
        ("<pre><span>0x</span><span>FF</span></pre>", "0xFF"),
        ('See<img alt="a &quot;B&quot; &amp;\nc">now', 'See a "B" & c now'),
    ],
)
def test_markup_neither_glues_nor_splits_words(markup, text):
    assert lines(markup) == [text]


def test_a_description_is_searched_once_and_withheld_with_the_snippet():
    head = "<title>Rooms</title><meta name=description content=' Book a\nroom. '>"
    assert (read(head).description, read(head).text) == ("Book a room.", b"Rooms\nBook a room.")
    assert lines(f"{head}<p>Book a room today") == ["Book a room today"]
    content = read(head, x_robots_tag="nosnippet")
    assert (content.description, spans(content)[1]) == ("", ("NOSNIPPET", "Book a room."))


def test_a_cookie_banner_is_navigation():
    assert spans(read("<div id=cookie-notice>We use cookies</div><p>Chess")) == [("NAVIGATION", "We use cookies")]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<title>Own</title><meta property=og:title content=Shared><h1>Heading</h1>", "Own"),
        ("<title> </title><meta property=og:title content='R&amp;D'><h1>Heading</h1>", "R&D"),
        ("<title>Untitled Document</title><nav><h2>Menu</h2></nav><h1>Dark<i>room</i></h1><h2>Next</h2>", "Darkroom"),
        ("<svg><title>Icon</title></svg><h1 hidden>No</h1><h1>A <i data-nosnippet>no</i></h1><h2>Yes</h2>", "Yes"),
        ("<p>No heading", ""),
    ],
)
def test_title(markup, expected):
    assert title(markup) == expected


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        ("<time datetime=2020-03-04>then</time>", (2020, 3, 4)),
        ("<article><footer><time datetime='2020-03-04T05:06:00+01:00'></time></footer></article>", (2020, 3, 4, 4, 6)),
        ("<time datetime=2020-03-04>a</time> <time class=updated datetime=2021-01-02>b</time>", (2021, 1, 2)),
        (f"<time datetime=2020-03-04></time>{'word ' * 50}<time class=updated datetime=2021-01-02>", (2020, 3, 4)),
        ("<meta property=article:published_time content=2019-05-06T00:00Z><time datetime=2020-03-04>", (2019, 5, 6)),
        ("<meta name=DC.date content=2019/5/6>", (2019, 5, 6)),
        ("<meta http-equiv=last-modified content='Mon, 06 May 2019 00:00:00 GMT'>", (2019, 5, 6)),
        (linked_data({"datePublished": "2018-01-01", "dateModified": "2018-02-03"}), (2018, 2, 3)),
        ("<meta name=date content=2019-13-45><time datetime=2020-03-04>", (2020, 3, 4)),
        ("<aside><time datetime=2020-03-04>Another post</time></aside><time datetime=19:30>", None),
        (linked_data({"@type": "Event", "startDate": "2018-01-01", "comment": {"datePublished": "2018-01-01"}}), None),
    ],
)
def test_date(markup, date):
    assert read(markup).date == (time_of(*date) if date else 0)


def test_a_time_of_day_or_an_id_that_is_made_for_each_visit_is_no_change():
    page = "<meta name=date content={}><div id={}><h1>Same</h1></div>".format
    assert read(page("2020-03-04T10:00", "a")).digest() == read(page("2020-03-04T10:01", "b")).digest()
    assert read(page("2020-03-04", "a")).digest() != read(page("2020-03-05", "a")).digest()


def test_fragments():
    content = read(
        "<title>T</title><nav><h2 id=menu>Menu</h2></nav><h1>First</h1><h2 id='a&amp;b'>Own</h2>"
        "<section id=opened> <h2>Opened</h2></section><a name=before></a><h2>Before</h2>"
        "<h2><span id=within>Within</span><a id=later></a></h2><div id=far>Text<h2>None</h2></div><h2>Again</h2>"
        "<dl><dt>Plain<dt id=term>Term</dl><h2 id=empty></h2>"
    )
    assert [(content.text[at:].decode().partition("\n")[0], name) for at, name in content.fragments] == [
        ("Own", "a&b"),
        ("Opened", "opened"),
        ("Before", "before"),
        ("Within", "within"),
        ("None", ""),
        ("Term", "term"),
    ]
    assert spans(content)[-2:] == [("HEADING", "Again"), ("HEADING", "Term")]


PAGE = """<title>T</title><meta name=description content=Summary><div class=top><a href=/menu>Menu</a></div>
<div class=post>One <b class=ad>Buy <a href=/ad>now</a></b></div>Loose<div hidden><p class=post>Hidden</div>
<div data-nosnippet><span class=post>Two</span></div>"""


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (ContentRules(content=".post"), ["One Buy now", "Two"]),
        (ContentRules(content=".post", leave_out=".ad, [data-nosnippet]"), ["One"]),
        (ContentRules(leave_out=".top, .post, meta"), ["Loose"]),
        (ContentRules(content="#absent"), ["Menu", "One Buy now", "Loose", "Two", "Summary"]),
    ],
)
def test_selectors_choose_the_text_and_all_links_count(rules, expected):
    assert lines(PAGE, rules=rules) == expected
    assert len(read(PAGE, rules=rules).followed_links()) == 2


def test_selectors_do_not_lift_what_the_page_forbids():
    assert ("NOSNIPPET", "Two") in spans(read(PAGE, rules=ContentRules(content=".post")))
    with pytest.raises(Declined, match="noindex"):
        read("<meta name=robots content=noindex>", rules=ContentRules(leave_out="meta, head"))


@pytest.mark.parametrize(
    ("markup", "rules", "reason", "paths"),
    [
        ("<meta http-equiv=refresh content='0;url=/new'>" + "word " * 200, {}, "redirect_page", ["/new"]),
        ("<meta http-equiv=Refresh content=\"5; URL='/new'\">We have moved.", {}, "redirect_page", ["/new"]),
        ("<meta http-equiv=refresh content='0;url=//elsewhere.example'>", {}, "redirect_page", []),
        ("<meta name=robots content=noindex><a href=/a>a</a><a href=/b rel=nofollow>b</a>", {}, "noindex", ["/a"]),
        ("<meta name=robots content=none><a href=/a>a</a>", {}, "noindex", []),
        ("<a href=/a>a</a>", {"follow_only": True}, "follow_only", ["/a"]),
    ],
)
def test_a_page_that_is_no_result_still_gives_its_links(markup, rules, reason, paths):
    with pytest.raises(Declined, match=reason) as declined:
        read(markup, rules=ContentRules(**rules))
    assert list(declined.value.links) == [page_key(f"http://example.org{path}") for path in paths]


@pytest.mark.parametrize("refresh", ["0", "300", "5; url=page", "1800; url=/logout"])
def test_a_page_that_reloads_or_times_out_is_a_page(refresh):
    assert lines(f"<meta http-equiv=refresh content='{refresh}'>Scores") == ["Scores"]


@pytest.mark.parametrize(
    ("value", "date"),
    [
        ("unavailable_after: 2020-09-21", (2020, 9, 21)),
        ("noarchive, Unavailable_After: 25 Jun 2010 15:00:00 PST, nofollow", (2010, 6, 25, 23)),
        ("unavailable_after: Friday, 25-Jun-10 15:00:00 GMT", (2010, 6, 25, 15)),
        ("unavailable_after: 25-Aug-2007 15:00:00 EST", (2007, 8, 25, 20)),
        ("unavailable_after: June 25, 2010", (2010, 6, 25)),
        ("gateway-indexer: unavailable_after: 2021-01-01, unavailable_after: 2022-01-01", (2021, 1, 1)),
        ("otherbot: unavailable_after: 2020-09-21", None),
        ("unavailable_after: soon", None),
    ],
)
def test_unavailable_after(value, date):
    expected = time_of(*date) if date else 0
    assert (
        read("", x_robots_tag=value).expires_at == read(f"<meta name=robots content='{value}'>").expires_at == expected
    )


def test_a_page_that_scripts_give_a_title_may_state_it_in_noscript():
    assert title("<noscript><title>Fees</title></noscript><p>Text") == "Fees"
