"""A page is indexed by its own text blocks: not by its site's template, nor by its excerpts of other pages."""

from random import Random

import pytest

from gateway_indexer.pipeline.template import templates
from gateway_indexer.pipeline.template.sample import SAMPLE_PAGES
from tests.gateway_indexer.pipeline.rig import SITE, Rig, configured

BANNER = "We use biscuits to count our visitors, and you may turn them down."
MENU = "".join(f'<div><a href="/{name}">{name} desk</a></div>' for name in ("enquiries", "bookings", "shop"))


def prose(seed, words=30):
    random = Random(str(seed))
    return " ".join(f"w{random.randrange(100_000)}" for _ in range(words)) + "."


def plain(title, body, recent=(), banner=BANNER):
    """Nothing in its markup says what is template."""
    posts = "".join(f'<div><a href="/{number}">Post {number}</a></div>' for number in recent)
    head = f"<html lang=en><title>{title}</title>{MENU}"
    return f"{head}<h1>{title}</h1>{body}<div>Recent</div>{posts}<div>{banner}</div>"


def post(number, **template):
    return plain(f"Post {number}", f"<p>{prose(number)}</p><p>{prose(-1 - number)}</p>", **template)


def own(number):
    return f"Post {number}\nPost {number}\n{prose(number)}\n{prose(-1 - number)}"


def having(rig, phrase):
    return sorted(url.removeprefix(SITE) for url, text in rig.index().items() if phrase in text)


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


def visit(rig, count, **template):
    rig.see("/", plain("Home", "<p>Welcome.", **template), after=100)
    for number in range(count):
        rig.see(f"/{number}", post(number, **template))


def test_markup_says_so_from_the_first_page(rig):
    page = '<nav><h2>Sections</h2><a href="/a">Admissions office</a></nav><p>{}</p><footer>Charity 1234</footer>'
    rig.see("/", page.format("Welcome."))
    rig.see("/first", page.format("Otters swim."))
    assert rig.index()[SITE + "/first"] == "Otters swim."
    assert having(rig, "Admissions") == having(rig, "Charity") == ["/"]


def test_marked_text_that_no_other_page_has_stays(rig):
    rig.see("/lunch", f'<h1>Lunch</h1><div class="menu"><p>Leek soup</p></div><aside>{prose(1)}</aside>')
    assert rig.index()[SITE + "/lunch"] == f"Lunch\nLunch\nLeek soup\n{prose(1)}"


def test_a_footnote_between_template_stays(rig):
    for number in range(6):
        notes = f"<aside><p>[1]<p>{prose(-1 - number)}</aside><footer>Charity 1234</footer>"
        rig.see(f"/{number}", f"<p>{prose(number)}{notes}")
    assert rig.index()[SITE + "/3"] == f"{prose(3)}\n{prose(-4)}"


def test_repetition_says_so_also_for_pages_that_were_sent_before(rig):
    visit(rig, 2)
    assert len(having(rig, BANNER)) == 3
    rig.start()
    for number in range(2, 8):
        rig.see(f"/{number}", post(number))
    assert having(rig, BANNER) == having(rig, "bookings desk") == ["/"]
    assert [rig.index()[f"{SITE}/{number}"] for number in range(8)] == [own(number) for number in range(8)]
    assert not any(BANNER.encode() in page.text for page in rig.versions[4:])


def test_template_that_is_learned_before_the_batch_leaves_is_never_sent(rig):
    visit(rig, 8)
    assert having(rig, BANNER) == ["/"]
    assert [page.url for page in rig.versions if BANNER.encode() in page.text] == [f"{SITE}/"]


def test_a_change_in_template_changes_only_the_home_page_also_after_a_restart(rig):
    visit(rig, 10, recent=(9, 8, 7))
    rig.index()
    rig.start()
    rig.versions.clear()
    visit(rig, 11, recent=(10, 9, 8))
    assert having(rig, "Post 10") == ["/", "/10"]
    assert [page.url for page in rig.versions] == [SITE + "/", SITE + "/10"]


@pytest.mark.parametrize("change", ["<p>One more line.", '<p><a href="/new">Form</a>', "<p data-nosnippet>Form"])
def test_a_change_in_a_pages_own_text_or_spans_is_sent(rig, change):
    visit(rig, 8)
    rig.see("/x", plain("X", '<p>Text.<p><a href="/old">Form</a>' if "href" in change else "<p>Text.<p>Form"))
    assert rig.verdict("/x", plain("X", f"<p>Text.{change}"), after=100) == "indexed"


def test_links_in_template_list_pages():
    with Rig(configured()) as rig:
        rig.see("/robots.txt", "", type="text/plain")
        rig.see("/", '<p>Welcome <a href="/a">in</a>')
        menu = '<nav><a href="/">Home</a> <a href="/{}">News</a></nav><p>Text.'
        for name in ("b", "c"):
            rig.see("/a", menu.format(name), after=100)
            rig.see(f"/{name}", f"<p>{prose(name)}")
        assert rig.paths() == ["/", "/a", "/b", "/c"]
        assert [page.url for page in rig.versions].count(SITE + "/a") == 1


def test_the_home_page_may_be_where_the_root_leads():
    with Rig(configured()) as rig:
        rig.see("/robots.txt", "", type="text/plain")
        rig.see("/", "", status=301, answer={"location": "/wiki/Main"})
        for path in ("/wiki/Main", "/wiki/Other"):
            rig.see(path, f'<nav><a href="/wiki/Other">Other</a> <a href="/help">Helpdesk</a></nav><p>{prose(path)}')
        assert (rig.paths(), having(rig, "Helpdesk")) == (["/wiki/Main", "/wiki/Other"], ["/wiki/Main"])


@pytest.mark.parametrize(
    ("home", "root"), [("/en/", {"status": 301, "answer": {"location": "/en/"}}), ("/index.html", {"status": 404})]
)
def test_a_page_that_has_become_the_home_page_gets_its_template_back(home, root):
    footer = f"<footer><nav><p>{prose('imprint')}</nav></footer>"
    with Rig(configured("index_unlisted = true")) as rig:
        rig.see("/", "<p>Welcome.")
        for number in range(8):
            rig.see(f"/old/{number}", f"<p>{prose(f'old {number}')}{footer}")
        rig.see(home, f"<p>{prose(home)}{footer}")
        assert having(rig, prose("imprint")) == []
        rig.see("/", "", **root)
        for number in range(30):  # New template starts a sweep.
            rig.see(f"/{number}", post(number) + footer)
        rig.index()
        rig.see(home, f"<p>{prose(home)}{footer}")
        assert having(rig, prose("imprint")) == [home]


def test_copies_make_no_template(rig):
    for number in range(12):
        rig.see(f"/{number}", f"<title>Copy {number}</title><p>{prose(0)}<p>{prose(1)}<p>Printed at {number}")
    assert len(having(rig, prose(0))) == 12


def test_no_page_loses_all_its_text(rig):
    visit(rig, 8)
    rig.see("/menu", f"<title>Desks</title>{MENU}")
    assert having(rig, "bookings desk") == ["/", "/menu"]


def test_each_host_has_its_own_template(rig):
    visit(rig, 8)
    rig.see("/privacy", f"<p>{prose(0)}<p>{BANNER}", host="other.example.org")
    assert having(rig, BANNER) == ["/", "http://other.example.org/privacy"]


def test_text_that_only_seemed_template_comes_back(rig):
    def series():
        for number in range(8):
            rig.see(f"/part{number}", f"<title>Part {number}</title><p>{prose(number)}<p>{BANNER}", after=100)

    series()
    assert having(rig, BANNER) == []
    for number in range(10, 3 * SAMPLE_PAGES):
        rig.see(f"/{number}", f"<p>{prose(number)}")
    rig.index()
    series()
    assert len(having(rig, BANNER)) == 8


NOTE = "Bring goggles and a coat to every practical, or you will be sent home."


@pytest.mark.parametrize("order", [1, -1])
def test_a_small_site_keeps_what_a_few_of_its_pages_share(rig, order):
    rig.see("/", plain("Home", "<p>Welcome."))
    for number in range(9)[::order]:
        rig.see(f"/{number}", plain(f"Course {number}", f"<p>{prose(number)}" + f"<p>{NOTE}" * (number < 5)))
    assert (having(rig, NOTE), having(rig, BANNER)) == ([f"/{number}" for number in range(5)], ["/"])


@pytest.mark.parametrize(
    "shared", [f"<p>{NOTE}", f"<aside>{NOTE}</aside>", "<h2>goggles</h2>", "<table><tr><td>Kit<td>goggles</table>"]
)
def test_repeated_text_within_a_pages_own_stays_unless_nearly_all_pages_have_it(rig, shared):
    for number in range(40):
        body = f"<p>{prose(number)}<p>Tell a friend<p>{prose(-1 - number)}{shared * (number % 2)}<p>Room {number}"
        rig.see(f"/{number}", plain(f"Course {number}", body))
    assert (len(having(rig, "goggles")), having(rig, "Tell a friend"), having(rig, BANNER)) == (20, [], [])


def test_each_translation_loses_its_own_footer(rig):
    for number in range(24):
        rig.see(f"/{number}", post(number, banner=(BANNER, "Nous comptons nos visiteurs.")[number % 2]))
    assert having(rig, BANNER) == having(rig, "visiteurs") == []


def item(number, excerpt, heading="h2"):
    return f'<{heading}><a href="/{number}">Post {number}</a></{heading}><p>{excerpt}</p>'


@pytest.mark.parametrize("heading", ["h2", "div"])
@pytest.mark.parametrize("ending", [" …", "", None])
@pytest.mark.parametrize("is_first", [True, False])
def test_excerpts_belong_to_the_pages_that_they_quote(rig, heading, ending, is_first):
    items = [item(n, prose(n) if ending is None else prose(n)[:90] + ending, heading) for n in range(3)]
    pages = [("/news", f"<title>News</title><h1>News</h1>{''.join(items)}"), *((f"/{n}", post(n)) for n in range(3))]
    for path, body in pages if is_first else reversed(pages):
        rig.see(path, body)
        rig.index()
    assert rig.index()[SITE + "/news"] == "News\nNews"
    assert [having(rig, prose(n)[:90]) for n in range(3)] == [["/0"], ["/1"], ["/2"]]


@pytest.mark.parametrize(("heading", "endings"), [("h2", ["", "..", ""]), ("div", [".."] * 3)])
def test_text_under_links_that_quotes_nothing_stays(rig, heading, endings):
    for number in range(3):
        rig.see(f"/{number}", post(number))
    notes = [prose(f"note {number}") + ending for number, ending in enumerate(endings)]
    rig.see("/thread", "<h1>Thread</h1>" + "".join(item(number, note, heading) for number, note in enumerate(notes)))
    assert all(having(rig, note) == ["/thread"] for note in notes)


def test_a_heading_that_only_has_links_in_it_is_no_listings_title(rig):
    stable = "Returns a new reference, and is part of the stable interface."
    rig.see("/object", f"<h1>Objects</h1><p>{stable}<p>{prose(0)}")
    signatures = [f'<h2><a href="/object">Object</a> {name}(<a href="/object">Object</a> o)</h2>' for name in "fgh"]
    rig.see("/calls", f"<h1>Calls</h1>{f'<p>{stable}'.join(signatures)}<p>{prose(1)} and so on…")
    assert all("/calls" in having(rig, phrase) for phrase in ("f(", "g(", "h(", stable, prose(1)))


def test_an_ellipsis_in_a_later_section_makes_no_excerpt(rig):
    rig.see("/trip", f"<h1>Trip</h1>{item(0, prose(0))}<h2>Next year</h2><p>{prose(1)} We shall see…")
    assert having(rig, prose(1)) == having(rig, "Post 0") == ["/trip"]


def test_a_listing_of_one_item_loses_its_excerpt_and_a_page_under_the_sites_name_loses_nothing(rig):
    rig.see("/", f"<p>{prose(1)}")
    rig.see("/0", post(0))
    rig.see("/page/7", f"<title>Page 7</title>{item(0, prose(0)[:90])}<p>Published in May")
    rig.see("/note", f'<title>Note</title><h1><a href="/">Campus</a></h1><p>{prose(1)}<p>{prose(2)} And so…')
    assert [having(rig, prose(number)[:90]) for number in range(3)] == [["/0"], ["/", "/note"], ["/note"]]


def test_samples_that_grow_after_their_hosts_are_known_stay_within_the_limit(rig, monkeypatch):
    monkeypatch.setattr(templates, "MAX_CACHED_SLOTS", 4000)
    for number in range(12):
        for host in range(8):
            blocks = "".join(f"<p>{prose((host, number, block), 3)}" for block in range(40))
            rig.see(f"/{number}", f"{blocks}<p>{BANNER}", host=f"site{host}.example.org")
    assert len(rig.index()) == 96
    assert having(rig, BANNER) == []
    sizes = [sampler.size for sampler in rig.pipeline.writer.templates._samplers.values()]
    assert sum(sizes) <= 4000 + max(sizes)
