"""Tells a person what became of a capture."""

from collections import Counter
from collections.abc import Iterator
from textwrap import dedent

from gateway_indexer.admission.verdicts import INDEXED, UNCHANGED, VERDICTS
from gateway_indexer.cli.output import printable
from gateway_indexer.pipeline.tally import Tally
from repository.runtime.wording import counted

_NAMES_SHOWN = 5
_LOGINS = ("cookie", "authorization", "connection_login", "identity_header")
_MARKED_PRIVATE = (
    "There was little to index: most pages are marked private, as some content systems mark them all.\n"
    "With --config, a mark that the home page has too keeps no linked page out. `gateway-indexer init` writes the file."
)
_RECIPE = """
    Record the plain HTTP between the TLS terminator and the servers, on either machine:
        sudo tcpdump -i any -w site.pcap 'tcp port 80 or tcp port 8080'
    and while that runs, visit the site with no login and no cookies:
        wget --recursive --no-cookies --delete-after https://www.example.org/
    Or record HTTPS on your own machine, have the client save its keys, and replay with --keylog keys.log:
        sudo tcpdump -i any -w site.pcap 'tcp port 443'
        SSLKEYLOGFILE=keys.log curl https://www.example.org/"""


def refusal_lines(tally: Tally) -> Iterator[str]:
    """A line for each reason, with its share of the exchanges and the names that most often caused it."""
    for reason, count in tally.skipped.items():
        share = count / tally.verdicts.total()
        yield f"{count:>9,} {share:>6.1%}  {reason:<26} {VERDICTS[reason].meaning}"
        names = [(name, times) for (of, name), times in tally.names.most_common() if of == reason][:_NAMES_SHOWN]
        if names:
            yield " " * 45 + ", ".join(f"{printable(name)} ({times:,})" for name, times in names)


def advice(tally: Tally, http_bytes: int, encrypted_bytes: int, oddities: Counter[str]) -> str | None:
    """Why there was little to index, and how to record a capture that has more."""
    verdicts = tally.verdicts
    admitted, logged_in = verdicts[INDEXED] + verdicts[UNCHANGED], sum(verdicts[reason] for reason in _LOGINS)
    cut = oddities["truncated_packet"] + oddities["truncated_header"]
    causes = []
    if encrypted_bytes > http_bytes:
        causes.append(f"{encrypted_bytes / (encrypted_bytes + http_bytes):.0%} of the web traffic is encrypted")
    if logged_in > admitted:
        causes.append(f"{counted(logged_in, 'page')} went to requests with cookies or a login, and may be private")
    if cut and (not admitted or verdicts["incomplete_body"] > admitted):
        causes.append(f"the capture holds only the start of {counted(cut, 'packet')} (give tcpdump -s 0)")
    if not causes and not verdicts:
        causes.append("the capture holds no HTTP request with its answer")
    if not causes and verdicts["private_cache_control"] > admitted:
        return _MARKED_PRIVATE
    return f"There was little to index: {'; '.join(causes)}.{dedent(_RECIPE)}" if causes else None
