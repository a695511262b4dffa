"""A page's language: what it declares, or else what its words suggest."""

import re

from turbohtml.detect import detect_language

_PRIMARY_SUBTAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_SAMPLES = 4
_SAMPLE_BYTES = 72
_LEAST_CONFIDENCE = 0.5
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


def language_of(declared: str, text: bytes) -> str:
    if (subtag := _PRIMARY_SUBTAG.match(declared.lower())) and subtag[1] != "und":
        return _TWO_LETTERS.get(subtag[1], subtag[1])
    # The time goes with the bytes, and a few from all over the page say as much as a long stretch of it.
    step = max(len(text) // (_SAMPLES + 1), _SAMPLE_BYTES)
    starts = range(step if len(text) > _SAMPLES * step else 0, len(text), step)[:_SAMPLES]
    guess = detect_language(b"".join(text[start : start + _SAMPLE_BYTES] for start in starts).decode(errors="ignore"))
    return _TWO_LETTERS.get(guess.language or "", "") if guess.confidence >= _LEAST_CONFIDENCE else ""
