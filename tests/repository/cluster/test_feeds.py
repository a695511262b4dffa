"""Watching and export through a front end."""

from contextlib import closing
from functools import partial
from random import Random

import pytest

import repository
from repository.api.admin_client import RemoteAdmin
from repository.api.calls import MAX_SECONDS
from repository.cluster.replica.sessions import MAX_PAGES_AT_ONCE
from repository.cluster.shared.replicas import Replicas
from repository.cluster.shared.requests import OpenSession, ReadPages
from repository.errors import UnavailableError
from repository.rpc.v1.admin_pb2 import RemoveRequest
from repository.search.model import QueryError
from tests.repository.cluster.clusters import PatientClient, on_bus, start
from tests.repository.index.senders import Sender, url

LAB = "https://lab.example.org/"


def test_a_front_end_watches_and_exports_every_node_or_says_that_it_cannot(small, send, cli):
    start(small, 2, 1, "--nodes", 2)
    campus, lab, chance = Sender(), Sender("lab"), Random(1)
    send(campus, pages={"old": ("jam", 1)})
    with PatientClient(small.address) as client:
        with pytest.raises(QueryError, match="nothing to watch for"):
            client.watch("")
        hits = client.watch("jam")
        send(lab, pages={LAB: ("jam tart", 1), f"{LAB}other": ("toast", 1)})
        assert next(hits).url == LAB
        # More than one group of hits, and of exported pages.
        many = {f"{number}": (f"jam {chance.randbytes(4000).hex()}", 2) for number in range(150)}
        send(campus, pages=many)
        assert {next(hits).url for _ in many} == set(map(url, many))

        exported = client.export()
        first = next(exported)
        send(lab, pages={f"{LAB}late": ("toast", 3)})
        wanted = [LAB, f"{LAB}other", url("old"), *map(url, many)]
        assert sorted(page.url for page in (first, *exported)) == sorted(wanted)
        assert len(cli("export", "--repository", small.address).stdout.splitlines()) == len(wanted) + 1

        small.kill("replica-1-0")
        with pytest.raises(UnavailableError, match="replica-1-0 failed"):
            next(hits)
        with pytest.raises(UnavailableError, match="needs every node"):
            next(repository.connect(small.address).export())


def test_an_export_that_is_under_way_obeys_a_takedown(small, send):
    start(small, 1, 1)
    send(Sender(), pages={f"{number}": ("jam", 1) for number in range(MAX_PAGES_AT_ONCE + 5)})
    with small.bus() as bus, closing(RemoteAdmin(small.address)) as admin:
        replica = partial(Replicas(bus).call, "replica-0-0")
        on_bus(bus, replica, OpenSession(b"export", None, MAX_SECONDS))
        assert len(on_bus(bus, replica, ReadPages(b"export", 0))) == MAX_PAGES_AT_ONCE
        admin.remove(RemoveRequest(block={"kind": "site", "pattern": "www.example.org"}))
        assert on_bus(bus, replica, ReadPages(b"export", 0)) == []
