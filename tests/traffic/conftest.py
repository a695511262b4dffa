import pytest

from tests.support.processes import run
from tests.support.programs import require


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """One file with a key and its self-signed certificate, for servers and clients alike."""
    require("openssl")
    path = tmp_path_factory.mktemp("tls") / "site.pem"
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
    run("openssl", "req", "-x509", *key, "-subj", "/CN=site.test", "-keyout", path, "-out", path)
    return path
