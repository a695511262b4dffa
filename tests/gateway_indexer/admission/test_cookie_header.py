import random

import pytest

from gateway_indexer.admission.cookie_header import split_cookies, telling_cookie
from gateway_indexer.config.cookies import MAX_CACHED_NAMES, HarmlessCookies


def test_the_cursor_splits_as_the_methods_of_a_string_do():
    chance = random.Random(1)
    for _ in range(5000):
        header = "".join(chance.choices("ab;;== \t\xa0\x85\xe9,", k=chance.randrange(14)))
        pairs = [cookie.partition("=") for cookie in header.split(";") if cookie.strip()]
        expected = [(name.strip(), value.strip()) if equals else ("", name.strip()) for name, equals, value in pairs]
        assert split_cookies(header) == expected


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("_ga=1; theme=dark;", None),
        ("_ga=YQ==", None),
        ("_ga=1; PHPSESSID=2; other=3", "PHPSESSID"),
        ("_ga=1, PHPSESSID=2", "_ga"),
        ("_ga=1; token", "(unnamed)"),
    ],
)
def test_the_first_telling_cookie_is_named(header, name):
    assert telling_cookie(header, HarmlessCookies(("theme",))) == name


def test_strangers_cannot_grow_the_answers_that_are_kept():
    harmless = HarmlessCookies()
    assert all(harmless[f"_ga_{number}{'x' * (number % 99)}"] for number in range(10 * MAX_CACHED_NAMES))
    assert len(harmless) <= MAX_CACHED_NAMES and max(map(len, harmless)) <= 64
