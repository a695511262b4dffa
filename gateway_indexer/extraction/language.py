# cython: infer_types=True, binding=False
"""A page's language: what it declares, or else what its words suggest."""

import re

import cython
from turbohtml.detect import detect_language

if not cython.compiled:
    from repository.native import Bytes, Size, memcmp

_PRIMARY_SUBTAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_STRETCHES = 4
_BYTES_AN_ENGLISH_WORD = 120
_COUNTED_BYTES = 600
_DETECTOR_BYTES = 72
_LEAST_CONFIDENCE = 0.5
_SHORT_BYTES = 400
"""The detector is often sure, and wrong, about less text than this."""
# The detector gives ISO 639-3 codes, and pages declare the two-letter ones.
_TWO_LETTERS = dict(
    pair.split(":")
    for pair in """
    afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da deu:de ell:el eng:en
    epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it jav:jv jpn:ja kan:kn kat:ka
    khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:nb ori:or pan:pa pes:fa pol:pl
    por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr
    ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu
    """.split()
)


def language_of(declared: str, text: bytes) -> tuple[str, bool]:
    """The language, and whether that is in doubt."""
    if (subtag := _PRIMARY_SUBTAG.match(declared.lower())) and subtag[1] != "und":
        return _TWO_LETTERS.get(subtag[1], subtag[1]), False
    sample = _sample(text, _COUNTED_BYTES)
    enough = max(len(sample), _COUNTED_BYTES) / _BYTES_AN_ENGLISH_WORD
    if _english_words(sample) > enough:
        return "en", False
    guess = detect_language(_sample(text, _DETECTOR_BYTES).decode(errors="ignore"))
    language = _TWO_LETTERS.get(guess.language or "", "")
    # Outside the Latin script, even a poor guess tells the script, and so which of a site's languages it may be.
    if guess.confidence < _LEAST_CONFIDENCE and guess.script == "Latin":
        return "", True
    return language, len(text) < _SHORT_BYTES or guess.confidence < _LEAST_CONFIDENCE


def _english_words(sample: bytes) -> Size:
    """English prose has one of these every 60 bytes or so, and counting them is far quicker than the detector."""
    count: Size = 0
    for at in range(len(sample) - 4):  # The longer words may reach the NUL after the sample.
        text = cython.cast(Bytes, sample) + at
        count += (not memcmp(text, b" the ", 5)) | (not memcmp(text, b" and ", 5))
        count += (not memcmp(text, b" that ", 6)) | (not memcmp(text, b" with ", 6))
    return count


def _sample(text: bytes, stretch: Size) -> bytes:
    """Detection time grows with the text, and short samples from all over a page work as well as a long one."""
    step: Size = max(len(text) // (_STRETCHES + 1), stretch)
    first: Size = len(text) > _STRETCHES * step
    return b"".join([text[n * step : n * step + stretch] for n in range(first, first + _STRETCHES)])
