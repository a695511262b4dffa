"""A worker process: it does jobs in order, and dies if one takes too much time or memory.

Parsers have inputs that take minutes or crash them, and nothing inside a process can interrupt compiled code.
"""

import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gateway_indexer import heap
from gateway_indexer.extraction import messages
from gateway_indexer.extraction.body_hashes import body_hash
from gateway_indexer.extraction.extract import extract, read_document
from gateway_indexer.extraction.jobs import Job, LinksOnly, PageJob, Reading, Result
from gateway_indexer.extraction.links import LinkKeys, LinkUrls
from gateway_indexer.extraction.model import Declined
from gateway_indexer.extraction.nonces import Nonces
from gateway_indexer.extraction.sitemaps import read_sitemap
from gateway_indexer.traffic.http.codings import CodingError, decode_body

MAX_MEMORY_BYTES = 384 << 20
CPU_SECONDS_A_JOB = 3
CPU_SECONDS_A_MEGABYTE = 2
MAX_CPU_SECONDS_A_JOB = 20
_WALL_SECONDS_A_JOB = 120
_LARGE_RESULT_BYTES = 512 << 10
_LARGE_BODY_BYTES = 4 << 20
"""Its tree takes seven times as much and sets the daemon's peak, so the caches make room for it."""
_READ_BYTES = 128 << 10
_NICENESS = 5
"""The process that reads packets and feeds the workers must win a core when it wants one."""


def serve(jobs: BinaryIO, results: BinaryIO) -> None:
    """Ends with `EOFError` when the gateway goes away."""
    results.write(messages.READY)
    results.flush()
    link_keys, nonces = LinkKeys(messages.decode_hosts(_receive(jobs))), Nonces()
    while True:
        size = results.write(messages.encode(_run(messages.decode_job(_receive(jobs)), link_keys, nonces)))
        results.flush()
        if size > _LARGE_RESULT_BYTES:
            heap.return_free_memory()


def _receive(jobs: BinaryIO) -> bytes:
    if not (length := jobs.read(messages.LENGTH.size)):
        raise EOFError
    return jobs.read(*messages.LENGTH.unpack(length))


def _run(job: Job, link_keys: LinkKeys, nonces: Nonces) -> Result | str:
    """The job's result, or the name of the reason why there is none."""
    # Left to their defaults, both signals end the process.
    seconds = CPU_SECONDS_A_JOB + CPU_SECONDS_A_MEGABYTE * len(job.body) / 1e6
    signal.setitimer(signal.ITIMER_PROF, min(seconds, MAX_CPU_SECONDS_A_JOB))
    signal.alarm(_WALL_SECONDS_A_JOB)
    try:
        if isinstance(job, PageJob):
            return _read_page(job, link_keys, nonces)
        body = decode_body(job.body, job.coding)
        return read_sitemap(job.url, job.folder, body, link_keys.hosts, wants_pages=job.wants_pages)
    except (Declined, CodingError) as refusal:
        return refusal.reason
    finally:
        signal.alarm(0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def _read_page(job: PageJob, link_keys: LinkKeys, nonces: Nonces) -> Reading | LinksOnly:
    body = decode_body(job.body, job.coding)
    decoded_hash, size = body_hash(body, job.headers, job.rules), len(body)
    if decoded_hash == job.known_body_hash and not job.wants_links:
        return Reading(decoded_hash, size, None)
    changes = nonces.changes(job, body)
    if nonces.are_nonces(job, changes):
        return Reading(0, size, None, job.known_content_hash)
    link_urls = LinkUrls(link_keys.hosts) if job.wants_links else None
    if size > _LARGE_BODY_BYTES:
        link_keys.forget()
        nonces.forget_others(job.url)
        heap.return_free_memory()
    document = read_document(job.media_type, job.headers, body, job.rules)
    del body  # Serialising the tree takes more memory.
    if size > _LARGE_BODY_BYTES:
        document.free_tree()
    try:
        content = extract(job.url, document, job.headers, link_urls or link_keys, job.rules)
    except Declined as refusal:
        if refusal.links is None:
            raise
        return LinksOnly(refusal.reason, refusal.links, link_urls.of(refusal.links) if link_urls else [])
    listed = link_urls.of(content.followed_links()) if link_urls else []
    content_hash = content.digest() >> 1
    nonces.learn(job, changes, content_hash)
    return Reading(decoded_hash, size, content, content_hash, listed)


if __name__ == "__main__":
    # The gateway ends its workers, once they have done what it still needs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
    limit = MAX_MEMORY_BYTES if hard_limit == resource.RLIM_INFINITY else min(MAX_MEMORY_BYTES, hard_limit)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    os.nice(_NICENESS)
    with suppress(OSError):  # Where memory runs out, the kernel should end a worker, which costs one document.
        Path("/proc/self/oom_score_adj").write_text("1000")
    heap.favour_speed()
    serve(os.fdopen(sys.stdin.fileno(), "rb", _READ_BYTES), sys.stdout.buffer)
