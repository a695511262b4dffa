"""PDF and Office files, and bodies whose type the server does not tell."""

import io
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from gateway_indexer.admission.sniffing import may_be_document
from gateway_indexer.extraction.model import Declined
from gateway_indexer.traffic.http.fields import Fields
from repository.media_types import MEDIA_TYPES
from tests.gateway_indexer.extraction.reading import lines, read, spans, title

OFFICE = Path(__file__).with_name("office")
PDF, VAGUE = "application/pdf", "application/octet-stream"


def pdf(*pages, stated=b"()"):
    """A page is its lines, or its text operators."""
    kids, objects = b"", b""
    for number, page in zip(range(10, 99, 2), pages, strict=False):
        shown = page if isinstance(page, bytes) else b"".join(b"(%s) Tj T* " % line.encode("cp1252") for line in page)
        stream = b"BT /F 12 Tf 14 TL 20 700 Td %s ET" % shown
        kids += b"%d 0 R " % number
        objects += b"%d 0 obj <</Type/Page/Parent 2 0 R/Contents %d 0 R>> endobj\n" % (number, number + 1)
        objects += b"%d 0 obj <</Length %d>> stream\n%s\nendstream endobj\n" % (number + 1, len(stream), stream)
    return b"""%%PDF-1.4
        1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj 2 0 obj <</Type/Pages/Kids[%s]/Count %d/MediaBox[0 0 600 800]
        /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>>> endobj
        %s 5 0 obj <</Title%s>> endobj trailer <</Root 1 0 R/Info 5 0 R>>""" % (kids, len(pages), objects, stated)


def office_file(name):
    path = OFFICE / name
    return path.read_bytes() if path.exists() else lzma.decompress((OFFICE / f"{name}.xz").read_bytes())


def edited(name, part, old, new):
    out = io.BytesIO()
    with zipfile.ZipFile(OFFICE / name) as source, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as target:
        assert old in source.read(part)
        for member in source.namelist():
            target.writestr(member, source.read(member).replace(old, new) if member == part else source.read(member))
    return out.getvalue()


def test_a_pdf_has_lines_and_pages_to_link_to():
    content = read(pdf(["Compost <b> heaps", "Leaves"], [], ["Worms"], stated=b"(Annual report)"), PDF)
    assert content.text == b"Annual report\nCompost <b> heaps\nLeaves\nWorms"
    assert content.fragments == [(content.text.index(b"Worms"), "page=3")]


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        *((name, "First line") for name in (b"()", b"(untitled)", b"(Untitled-1)", b"(Document2)", b"(final_v2.indd)")),
        (b"(Microsoft Word - draft7)", "First line"),
        (b"(PowerPoint Presentation)", "First line"),
        (b"(Documents of the union)", "Documents of the union"),
        (b"<FEFF00410042D83D>", "AB"),
    ],
)
def test_a_pdf_s_title(stated, expected):
    assert title(pdf(["First line", "Second"], stated=stated), PDF) == expected


@pytest.mark.parametrize(
    ("page", "shown", "also"),
    [
        (["We need accommo-", "dation now"], "We need accommodation now", "accommo-dation"),
        (["For wheelchair-", "accessible rooms"], "For wheelchair-accessible rooms", "wheelchairaccessible"),
        (["The Anglo-", "Saxon hoard"], "The Anglo-Saxon hoard", "AngloSaxon"),
        (["A part-time or part-", "time post"], "A part-time or part-time post", None),
        (["A handbook or hand-", "book here"], "A handbook or handbook here", None),
    ],
)
def test_a_hyphen_at_the_end_of_a_line(page, shown, also):
    assert lines(pdf(page), PDF) == [shown, also][: 1 + bool(also)]
    assert spans(read(pdf(page), PDF))[1:] == [("NOSNIPPET", also)] * bool(also)


def test_loose_accents_join_their_letters():
    assert lines(pdf(rb"[(Pr) -28 (\250) 305 (ufung)] TJ"), PDF) == ["Prüfung"]
    assert lines(pdf(["caf´e voil`a garc¸on", "it´s `a quote' x¨"]), PDF) == ["café voilà garçon", "it´s `a quote' x¨"]


SHOWN = {
    "handbook": "Watering|Hosepipes are banned in August.|Gebühren <b> 図書館|Compost is free.|Spade|Rake|Plot|Rent"
    "|Peat is not sold.",
    "talk": "Pruning|Quince in February|Gebühren 図書館|Medlar in March",
    "prices": "Trowel 12|Gebühren 図書館|Twine",
}
FILES = [
    f"{name}.{kind}"
    for name, kinds in zip(SHOWN, ("doc docx odt", "ppt pptx odp", "xls xlsx ods"), strict=True)
    for kind in kinds.split()
]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("label", [None, VAGUE, "application/msword"])
def test_an_office_file_gives_what_its_reader_sees_and_no_more(name, label):
    stem, kind = name.split(".")
    content = read(office_file(name), label or MEDIA_TYPES[kind])
    heading, *body = content.text.decode().split("\n")
    assert "SECRET" not in content.text.decode()
    assert set(body) - {"Prices", "Stock"} == set(SHOWN[stem].split("|"))
    assert heading == {"handbook": "Allotment handbook", "talk": "Pruning", "prices": "Prices"}[stem]
    assert content.media_type == MEDIA_TYPES[kind]


@pytest.mark.parametrize(
    "unseen",
    [
        b'<w:p><w:moveFrom w:id="9" w:author="E"><w:r><w:t>SECRET</w:t></w:r></w:moveFrom></w:p>',
        b"<w:p><w:r><w:instrText>SECRET</w:instrText></w:r></w:p>",
        b'<w:tbl><w:tr><w:trPr><w:del w:id="9" w:author="E"/></w:trPr><w:tc><w:p><w:del w:id="8" w:author="E"><w:r>'
        b"<w:delText>SECRET</w:delText></w:r></w:del></w:p></w:tc></w:tr></w:tbl>",
    ],
)
def test_other_tracked_changes_of_word_stay_out(unseen):
    text = read(edited("handbook.docx", "word/document.xml", b"<w:body>", b"<w:body>" + unseen), VAGUE).text
    assert b"Hosepipes" in text and b"SECRET" not in text


def test_a_comment_without_an_author_stays_out():
    text = read(edited("handbook.docx", "word/comments.xml", b'w:author="Editor"', b""), VAGUE).text
    assert b"Hosepipes" in text and b"SECRET" not in text


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_office_file_is_refused(name):
    with pytest.raises(Declined, match="unreadable_document"):
        read(office_file(name)[:700], VAGUE)


def test_a_part_that_expands_past_the_limit_is_refused():
    with pytest.raises(Declined, match="decoded_too_large"):
        read(edited("handbook.odt", "content.xml", b"Spade", b" " * (33 << 20)), VAGUE)


def test_html_loads_no_library_for_other_documents():
    program = "import sys, gateway_indexer.extraction.worker; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "turbohtml" in loaded and not {"anydoc", "office_oxide", "pypdfium2"} & set(loaded)


@pytest.mark.parametrize("label", [VAGUE, ""])
def test_a_body_of_no_clear_type_is_known_by_its_content(label):
    assert read(pdf(["Rules"]), label).media_type == PDF
    assert read("\n<!-- a --><!DOCTYPE html><p>Rules", label).media_type == "text/html"
    for body in (b"password=1", b"\x7fELF", b"<?php $key = 1;"):
        with pytest.raises(Declined, match="unreadable_type"):
            read(body, label)


@pytest.mark.parametrize(
    ("target", "media_type", "headers", "is_wanted"),
    [
        ("/a.PDF?v=2", VAGUE, {"content-length": "30000000"}, True),
        ("/a.docx", "application/zip", {}, True),
        ("/get?id=7", VAGUE, {"content-length": "30000"}, True),
        ("/get.php", None, {}, True),
        ("/get", VAGUE, {"content-length": "30000000", "content-disposition": 'inline; filename="a b.xlsx"'}, True),
        ("/get", VAGUE, {"content-length": "30000000"}, False),
        ("/get", VAGUE, {"content-length": "300", "content-range": "bytes 0-299/30000000"}, False),
        ("/get", VAGUE, {"content-disposition": "attachment; filename=setup.exe"}, False),
        ("/get", "application/zip", {}, False),
        ("/disk.iso", VAGUE, {}, False),
        ("/font.woff2", None, {"content-length": "300"}, False),
        ("/a.pdf", "image/png", {}, False),
    ],
)
def test_which_downloads_are_gathered(target, media_type, headers, is_wanted):
    assert may_be_document(f"http://example.org{target}", media_type, Fields(headers.items())) == is_wanted
