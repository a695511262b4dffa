import pytest
from hypothesis import given
from hypothesis import strategies as st

from repository.codec.interner import hash_term
from repository.text import characters
from repository.text.error_pages import is_error_page
from repository.text.shingles import word_hashes
from repository.text.tokeniser import split, terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, World_2!", "hello world 2"),
        ("CAFÉ cafe\u0301 Straße Łódź İstanbul", "cafe cafe strasse lodz istanbul"),
        ("ΟΔΌΣ οδός", "οδοσ οδοσ"),
        ("Ёлка Йод", "елка йод"),
        ("ﬁne Ｗｉｄｅ hy\u00adphen", "fine wide hyphen"),
        ("東京tower です", "東 京 tower て\u3099 す"),
        ("ｶﾞ ガ カ", "カ\u3099 カ\u3099 カ"),
        ("검색을", "검 색 을"),
        ("น้ำดี", "น้ํา ดี"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("كَتَبَ", "كتب"),
        ("\u0301 — 🙂 \ud800", ""),
        ("C++20, C#; c+ a#b 1# if++ C", "c++ 20 c# c a b 1 if c"),
        ("x" * 100, "x" * 64),
        ("a" + "ж" * 100, "a" + "ж" * 31),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected.split()


@given(st.text())
def test_words_are_pieces_of_the_text_in_order(text):
    at = 0
    for word, term in split(text):
        at = text.index(word, at) + len(word)
        assert 0 < len(term.encode()) <= 64


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("404 Not Found\nnginx", True),
        ("Page not found | Garden Club\nTry the home page.", True),
        ("Garden Club\nSorry, that page doesn't exist.", True),
        ("Error 404\n", True),
        ("Handling 404 errors\nA guide.", False),
        ("Room bookings\n404", False),
        ("Lost and not found\nUmbrellas.", False),
    ],
)
def test_error_pages(text, expected):
    title, _, prose = text.partition("\n")
    assert is_error_page(title, prose.encode(), 20) == expected
    assert not is_error_page(title, prose.encode(), 2000)


def test_a_table_of_common_characters_equals_one_made_entry_by_entry():
    assert characters.table(0x5000, 256) == characters.table(0x4DFF, 1 + 0x300)[-256 * characters.ENTRY_BYTES :]


@given(st.text("aZ9 +#.É東") | st.text())
def test_a_words_hash_is_its_terms_wherever_it_stands(text):
    assert list(word_hashes(text.encode(), len(text))) == [hash_term(term) for term in terms(text)]
