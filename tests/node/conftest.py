import pytest

from repository.ingest.index import Index
from repository.ingest.receiver import Receiver
from tests.node.fragile_disk import Machine


@pytest.fixture
def machine():
    return Machine()


@pytest.fixture
def index(machine):
    return Index(machine.disk)


@pytest.fixture
def receiver(index):
    return Receiver(index)
