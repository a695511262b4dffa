"""What queries keep on snapshots and segments never outlasts a change to the index."""

from random import Random

import pytest

from repository.api.local_client import LocalClient
from repository.index.reader import IndexReader
from repository.ingest.admin import LocalAdmin
from repository.rpc.v1.admin_pb2 import CurateRequest, RemoveRequest
from tests.repository.index.senders import key
from tests.repository.ingest.test_quotes import Site, page

WORDS = ["garden", "gardens", "river", "rivers", "stone", "marrowby", "bursar", "wifi", "wi", "fi"]
QUERIES = ["gardens", "bursar river", '"garden garden"', "wifi", "marowby", "bur*", "title:stone", "rivers -stone"]
RULES = [{}, {"boosts": [{"prefix": "/p1", "factor": 3}]}, {"synonyms": [{"terms": ["bursar", "river"]}]}]


def answers(client):
    results = [client.search(query, facets=True, explain=True) for query in QUERIES]
    return results, [client.complete(text) for text in ("gar", "garden g", "garden mar")]


@pytest.mark.parametrize("seed", range(2))
def test_clients_that_saw_every_change_answer_as_a_new_one_does(index, seed):
    random, site, admin = Random(seed), Site(index), LocalAdmin(index)

    def words(count):
        return " ".join(random.choices(WORDS, [rank**-1.5 for rank in range(1, len(WORDS) + 1)], k=count))

    def name():
        return f"p{random.randrange(20)}"

    def edit(at):
        names = [f"p{number}" for number in random.sample(range(20), 8)]
        site.send(*(page(each, words(2), words(6), f"[{words(1)}]({name()})", at=at) for each in names))

    def block(at):
        admin.remove(RemoveRequest(block={"kind": "url", "pattern": f"www.example.org/{name()}"}, erase=at % 2 == 0))

    changes = [
        edit,
        edit,
        block,
        lambda at: site.send(removals={key(name()): at}, visits={key(name()): 3}),
        lambda at: admin.curate(CurateRequest(replace=True, add=random.choice(RULES))),
        lambda at: index.link_indexer.build(index.nodes[0]),
    ]
    edit(1)
    used = LocalClient(index.snapshots), LocalClient(IndexReader(index.root).snapshots)
    for at, change in enumerate(random.sample(changes * 4, 24), 2):
        change(at)
        expected = answers(LocalClient(IndexReader(index.root).snapshots))
        assert expected[0][0].hits
        assert [answers(client) for client in used] == [expected, expected], at
