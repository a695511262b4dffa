import random

import pytest

from gateway_indexer.traffic.http.fields import Fields, trimmed_fields


def test_names_are_folded_and_repeats_joined():
    fields = [("Vary ", " a"), ("Cookie", "a=1"), ("vary", "b\t\r\n"), ("COOKIE", "b=2"), ("Vary", "c")]
    assert trimmed_fields(fields).as_dict() == {"vary": "a, b, c", "cookie": "a=1; b=2"}


@pytest.mark.parametrize("path", ["/voilà", "/ÖSTERÅ"])
def test_the_last_byte_of_a_letter_is_no_blank(path):
    headers = trimmed_fields([("Location", path.encode().decode("latin-1"))])
    assert headers.get("location").encode("latin-1").decode() == path


def test_a_wide_name_is_not_taken_for_its_first_bytes():
    assert not Fields([("a", "b")]).has("\u6161")


@pytest.mark.parametrize("seed", range(50))
def test_fields_answer_as_a_dictionary_would(seed):
    chance = random.Random(seed)
    names = ["cookie", *("".join(chance.choices("ab-é\0", k=chance.randrange(5))) for _ in range(40))]
    values = (chance.randbytes(chance.choice([0, 1, 9, 700])).decode("latin-1") for _ in range(chance.randrange(60)))
    pairs, expected = [(chance.choice(names), value) for value in values], {}
    for name, value in pairs:
        expected[name] = f"{expected[name]}{'; ' if name == 'cookie' else ', '}{value}" if name in expected else value
    fields, some = Fields(pairs), frozenset(chance.sample(names, chance.choice([1, 30])))

    assert list(fields.as_dict().items()) == list(expected.items())
    assert [(fields.has(name), fields.get(name)) for name in names] == [
        (name in expected, expected.get(name, "")) for name in names
    ]
    for name in names:
        value, cut = expected.get(name, ""), chance.randrange(3)
        assert fields.equals(name, value[cut:], value[:cut])
        assert not any(fields.equals(name, other) for other in {value[:-1], value[::-1], value + "\u6161"} - {value})
    assert fields.names_outside(some) == expected.keys() - some
    assert fields.has_any(some) == bool(expected.keys() & some)
    assert fields.replacing({"cookie": "x"}).as_dict() == expected | {"cookie": "x"}
