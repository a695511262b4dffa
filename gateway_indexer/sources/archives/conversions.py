"""Writes pages as WARC conversion records: the text that the index holds, in the form of a WET file."""

import io
from base64 import b32encode
from collections.abc import Iterable
from hashlib import sha1
from typing import IO

from warcio.warcwriter import WARCWriter

from repository.runtime.times import read_time, written_second
from repository.search.model import ExportedPage

_LAST_TIME = read_time("9999-12-31")


def write_conversions(pages: Iterable[ExportedPage], file: IO[bytes], *, compress: bool) -> None:
    writer = WARCWriter(file, gzip=compress, warc_version="1.0")
    about = {"software": "gateway-indexer", "format": "WARC File Format 1.0", "description": "Text of indexed pages"}
    writer.write_record(writer.create_warcinfo_record("", about))
    for page in pages:
        text = f"{page.title}\n{page.text}".encode()
        fields = {"WARC-Date": written_second(min(page.seen_at, _LAST_TIME))}
        digest = f"sha1:{b32encode(sha1(text).digest()).decode()}"  # warcio would work it out twice.
        fields |= {"WARC-Payload-Digest": digest, "WARC-Block-Digest": digest}
        record = writer.create_warc_record(
            page.url, "conversion", io.BytesIO(text), len(text), "text/plain; charset=utf-8", fields
        )
        writer.write_record(record)
