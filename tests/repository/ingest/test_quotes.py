"""Text that leaves with a page also leaves the pages that quoted it, and nothing else does."""

import errno
import re
from array import array
from random import Random

import pytest

from repository.access.grants import Grant
from repository.index.merge import merge
from repository.index.merge_scheduler import MergeScheduler
from repository.index.reader import IndexReader
from repository.ingest import quoting, removal
from repository.ingest.admin import LocalAdmin
from repository.ingest.index import Index, open_index
from repository.ingest.receiver import BatchReceiver
from repository.model import Batch, Page, SpanKind
from repository.rpc.v1.admin_pb2 import RemoveRequest
from repository.rpc.v1.ingest_pb2 import Block
from repository.segment.segment import Segment
from repository.text.blocks import block_hashes
from repository.text.lost_text import lost_text
from repository.text.quotes import cut_quotes
from repository.wire.batch import encode_batch
from tests.repository.index.senders import Sender, contents, key, url

OPENING = "The panel met on Monday and heard the appeal of Marrowby, whose place was ended after a long dispute."
LATER = "A second hearing is planned for the spring, when the bursar will bring the accounts of three years."
OTHER = "The roof of the gym is being mended, and the hall will be used for games until the work is done."
TITLE = "Quillon loses his place"


def page(name, title, *lines, at=1):
    """A line that starts with # is a heading, and one with > is navigation. A link is [text](name)."""
    text, spans, links = f"{title}\n".encode(), [], []
    for line in lines:
        kind, start = {"#": SpanKind.HEADING, ">": SpanKind.NAVIGATION}.get(line[0]), len(text)
        first = len(spans)
        for plain, anchor, target in re.findall(r"([^[]+|\[…\])|\[(.*?)\]\((.*?)\)", line.lstrip("#>")):
            if target:
                links += [key(target)] * (key(target) not in links)
                spans += [SpanKind.ANCHOR, len(text), len(text) + len(anchor.encode()), links.index(key(target))]
            text += (plain or anchor).encode()
        spans[first:first] = [kind, start, len(text), 0] if kind else []
        text += b"\n"
    return Page(url(name), at, text[:-1], array("I", spans), array("Q", links))


def post(*paragraphs, title=TITLE, name="a", at=1):
    return page(name, f"{title} | The School", f"#{title}", *(paragraphs or (OPENING, LATER)), "[News](list)", at=at)


def listing(*item, at=1):
    return page("list", "News | The School", "#News", *item, "#[Roof](b)", OTHER, at=at)


class Site:
    def __init__(self, index):
        self.index, self.receiver, self.sender = index, BatchReceiver(index), Sender()

    def send(self, *pages, sender=None, **changes):
        sender = sender or self.sender
        sender.sequence += 1
        batch = Batch(sender.run, sender.sequence, sender.network, sender.audience, 0, list(pages), **changes)
        sender.deliver(self.receiver, encode_batch(batch))

    def remove(self, name="a", *pages):
        self.send(*pages, removals={key(name): 5})

    def block(self, kind="url", erase=False):
        LocalAdmin(self.index).remove(RemoveRequest(block=Block(kind=kind, pattern="www.example.org/a"), erase=erase))

    def text(self, name):
        return contents(self.index.snapshots())[name][0]


@pytest.fixture
def school(index):
    return Site(index)


ITEMS = {
    "heading": [f"#[{TITLE}](a)", "1 May", f"{OPENING[:70]} …"],
    "cut within a word": [f"#[{TITLE}](a)", f"{OPENING[:62]}... [Continue reading {TITLE}](a)"],
    "paragraphs joined": [f"#[{TITLE}](a)", f"{OPENING} {LATER[:30]} […]"],
    "whole post": [f"#[{TITLE}](a)", "1 May", "By the head", "3 comments", "Sport", OPENING, LATER],
    "plain link": [f"[{TITLE}](a)", OPENING],
    "read more": [f"#{TITLE}", OPENING, "[Read more](a)"],
    "card": [f"[{TITLE} {OPENING}](a)"],
    "few words": [f"[{TITLE[:17]}…](a)", "The panel met on Mon…"],
}


@pytest.mark.parametrize("item", ITEMS.values(), ids=ITEMS)
@pytest.mark.parametrize("leave", [Site.remove, Site.block])
def test_a_listing_loses_the_item_of_a_page_that_leaves(school, item, leave):
    school.send(post(), listing(*item), visits={key("list"): 2})
    leave(school)
    text, visits = contents(school.index.snapshots())["list"]
    assert not re.search("Quillon|panel|Marrowby|bursar", text)
    assert (text.endswith(f"Roof\n{OTHER}"), visits) == (True, 2)


def test_a_title_leaves_widgets_and_neighbours_but_their_own_words_stay(school):
    home = page("", "The School", "Welcome", ">Recent posts", f">[{TITLE}](a)", ">[Roof](b)", ">© The School")
    neighbour = page("b", "Roof | The School", OTHER, f">Previous: [{TITLE}](a) Next: [Choir](c)")
    manual = page("c", "Choir | The School", "We sing.", ">[Prev](a) [Up](list)", f">{TITLE} Home")
    school.send(post(), home, neighbour, manual, page("d", "Letter", f"Parents should read [{TITLE}](a) tonight."))
    school.remove()
    assert school.text("") == "The School\nWelcome\nRecent posts\nRoof\n© The School"
    assert school.text("b").endswith(f"{OTHER}\nPrevious:  Next: Choir")
    assert school.text("c").endswith("We sing.\nPrev Up")
    assert school.text("d") == "Letter\nParents should read  tonight."


def test_an_edit_takes_only_quotations_of_the_words_that_it_removes(school):
    school.send(post(), listing(*ITEMS["heading"]))
    whole = school.text("list")
    school.send(post("Updated today.", OPENING.replace("panel", "full panel").replace("long", "bitter"), at=2))
    assert school.text("list") == whole
    school.send(post(OPENING.replace("Marrowby", "a pupil"), at=3))
    assert school.text("list") == whole.replace(f"{OPENING[:70]} …\n", "")
    school.send(post(title="A pupil loses his place", at=4))
    assert "Quillon" not in school.text("list")


@pytest.mark.parametrize("is_template", [False, True])
def test_a_trim_takes_quotations_unless_it_cuts_template(school, is_template):
    school.send(post(), listing(*ITEMS["heading"]))
    trims = {key("a"): (2, block_hashes(post(LATER).text))}
    school.send(trims=trims, template_trims=set(trims) if is_template else set())
    assert ("Marrowby" in school.text("list"), TITLE in school.text("list")) == (is_template, True)


INNOCENT = {
    "copy": post(OPENING, LATER, f"[{TITLE}](a)", name="other"),
    "copy under another title": page("other", "Print view", "[Back](a)", OPENING, LATER, "[Back](a)"),
    "common word": page("other", "Rules", "Nobody [loses](a) a [place](a) without a hearing."),
    "shared paragraph": page("other", "Rules", OTHER, LATER, "See [the hearing](a) for an example of this."),
    "no link": page("other", "Rules", OPENING),
}


@pytest.mark.parametrize("other", INNOCENT.values(), ids=INNOCENT)
def test_shared_text_that_is_no_quotation_stays(school, other):
    school.send(post(), other)
    school.remove()
    assert school.text("other") == other.text.decode()


def test_a_move_takes_nothing(school):
    school.send(post(), listing(*ITEMS["heading"]))
    school.remove("a", post(name="moved", at=6))
    assert school.text("list") == listing(*ITEMS["heading"]).text.decode()


@pytest.mark.parametrize("link", ["[News](list)", "#[News](list)"])
def test_a_post_keeps_its_text_when_it_drops_off_a_listing(school, link):
    article = page("a", TITLE, link, OPENING, LATER, OTHER.upper()[::-1])
    school.send(article, listing(f"#[{TITLE}](a)", OPENING))
    school.send(listing(at=2))
    assert school.text("a") == article.text.decode()


def test_a_version_that_was_on_its_way_brings_nothing_back(school):
    school.send(post())
    school.remove()
    school.send(listing(*ITEMS["heading"], at=4))
    assert not re.search("Quillon|Marrowby", school.text("list"))
    school.send(post(at=7), listing(*ITEMS["heading"], at=7))
    assert "Marrowby" in school.text("list")


@pytest.mark.parametrize("kind", ["url", "prefix"])
def test_no_later_version_quotes_a_blocked_page_until_the_block_is_lifted(school, machine, kind):
    school.send(post())
    school.block(kind)
    school = Site(Index(machine.disk))
    school.send(listing(*ITEMS["whole post"], at=100))
    assert not re.search("Quillon|Marrowby|bursar", school.text("list"))
    LocalAdmin(school.index).lift(Block(kind=kind, pattern="www.example.org/a"))
    school.send(listing(*ITEMS["whole post"], at=101))
    assert "Marrowby" in school.text("list")


@pytest.mark.parametrize("kind", ["url", "prefix"])
@pytest.mark.parametrize("has_left", [False, True])
def test_erasing_takes_quotations_off_the_disk(tmp_path, monkeypatch, has_left, kind):
    monkeypatch.setattr(MergeScheduler, "start", lambda _: None)
    with open_index(tmp_path / "index") as index:
        school = Site(index)
        school.send(post())
        for at in (1, 2):
            school.send(listing(*ITEMS["heading"], at=at), page(f"other{at}", "Other", OTHER))
        if has_left:
            school.remove()
        school.block(kind, erase=True)
    segments = [Segment(path.read_bytes()) for path in tmp_path.rglob("*.segment")]
    texts = b"\n".join(segment.text(number) for segment in segments for number in range(len(segment)))
    assert b"Roof" in texts
    assert not re.search(b"Quillon|Marrowby", texts)


def test_a_gateway_cuts_no_page_of_a_site_that_is_not_its_own(school):
    foreign = page("https://other.test/", "Links", *ITEMS["heading"])
    school.send(post(), foreign)
    grant = Grant("school", frozenset({"ingest"}), sites=("www.example.org",))
    school.send(sender=Sender(grant=grant), removals={key("a"): 5})
    assert contents(school.index.snapshots()).keys() == {"https://other.test/"}
    assert school.text("https://other.test/") == foreign.text.decode()


def test_past_the_limit_listings_come_first_whatever_the_segments(tmp_path, monkeypatch):
    monkeypatch.setattr(quoting, "MAX_QUOTING_PAGES", 5)
    results = []
    for is_merged in (False, True):
        with open_index(tmp_path / str(is_merged)) as index:
            school = Site(index)
            for part in range(3):
                school.send(*(page(f"{part}/{n}", "Page", OTHER, f">[{TITLE}](a)") for n in range(10)))
            school.send(post(), listing(*ITEMS["heading"]))
            if is_merged:
                with index.merge_scheduler.paused(index.nodes[0]):
                    merge(index.nodes[0], list(index.nodes[0].pages.segments))
            school.remove()
            results.append(contents(index.snapshots()))
    assert results[0] == results[1]
    assert "Marrowby" not in results[0]["list"][0]
    assert sum(TITLE in text for text, _ in results[0].values()) == 26


@pytest.mark.parametrize("is_alone", [False, True])
def test_a_blocked_page_is_in_no_result_while_its_quotations_are_looked_for(school, monkeypatch, is_alone):
    pages = post(), listing(f"#[{TITLE}](a)", OPENING)
    for batch in zip(pages) if is_alone else [pages]:
        school.send(*batch)
    root = school.index.root
    reader = IndexReader(root)
    assert set(contents(reader.snapshots())) == {"a", "list"}

    def fail(*_, **__):
        raise OSError(errno.EIO, "killed")

    with monkeypatch.context() as patch:
        patch.setattr(removal, "withdraw_quotes", fail)
        with pytest.raises(OSError, match="killed"):
            school.block()
    for view in (school.index, reader, IndexReader(root)):
        assert set(contents(view.snapshots())) == {"list"}
    reopened = Index(root)
    for view in (reopened, reader):
        assert set(contents(view.snapshots())) == {"list"}
        assert "Marrowby" not in contents(view.snapshots())["list"][0]
    LocalAdmin(reopened).lift(Block(kind="url", pattern="www.example.org/a"))
    Site(reopened).send(post(at=9))
    for view in (reopened, reader):
        assert set(contents(view.snapshots())) == {"a", "list"}


def test_an_excerpt_beside_its_link_is_always_cut_and_a_pages_own_words_never():
    random, source = Random(1), f"{OPENING} {LATER}".split()
    cut = 0
    for _ in range(1500):
        title = random.choice([TITLE, "Quillon", "Zoë_2 à Gdańsk"])
        losses = {key("a"): lost_text(post(title=title), [])}

        def words(title=title):
            start = random.choice([0, 0, random.randrange(len(source))])
            quoted = [" ".join(source[start : start + random.randrange(1, 12)]), title, f"See {title}"]
            return random.choice(quoted + 5 * [OTHER, "Read more"]) + random.choice(["", "", "…", "... and so on"])

        lines = [random.choice(["", "", "#", ">"]) + words() for _ in range(random.randrange(9))]
        link = f"{random.choice(['', '', '#', '>'])}{random.choice(['', words() + ' '])}[{words()}](a)"
        lines.insert(random.randint(0, len(lines)), link)
        other = page("list", "News", *lines)
        other.description = random.choice(["", words()])
        kept = cut_quotes(other, key("list"), losses)
        own = [line.lstrip("#>").encode() for line in lines if line.lstrip("#>") in (OTHER, "Read more")]
        assert all(kept.text.split(b"\n").count(line) >= own.count(line) for line in own), lines
        cut += kept is not other
        quoting = page("list", "News", *lines, f"{' '.join(source[:9])}… [more](a)")
        assert b" more" not in cut_quotes(quoting, key("list"), losses).text.replace(b"Read more", b""), lines
    assert 200 < cut < 1100


def test_a_link_that_ends_inside_a_character_leaves_whole_characters(school):
    widget = page("list", "News", f"See [{TITLE} é](a) today")
    widget.spans[2] -= 1
    school.send(post(), widget)
    school.block()
    assert school.text("list").split() == ["News", "See", "é", "today"]
