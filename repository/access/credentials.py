"""A directory of credentials, as `certificates` writes it."""

from pathlib import Path
from typing import NamedTuple

from repository.errors import Error

AUTHORITY_FILE = "authority.pem"
CERTIFICATE_FILE = "certificate.pem"
KEY_FILE = "key.pem"


class Credentials(NamedTuple):
    authority: bytes
    key: bytes
    certificate: bytes

    @classmethod
    def read(cls, directory: Path) -> "Credentials":
        return cls(*(_read_pem(directory / name) for name in (AUTHORITY_FILE, KEY_FILE, CERTIFICATE_FILE)))


def _read_pem(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Error(f"cannot read the credentials in {path}: {error.strerror}") from error
    if b"-----BEGIN " not in data:
        raise Error(f"{path} is not a PEM file")
    return data
