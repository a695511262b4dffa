import pytest

from tests.sources.sites import Site
from tests.support.programs import require


@pytest.fixture
def site(tmp_path):
    require("nginx")
    return Site(tmp_path)
