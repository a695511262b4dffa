import random
from dataclasses import replace

from gateway_indexer.state import ledger as ledger_module
from gateway_indexer.state.database import scratch_state, transaction
from gateway_indexer.state.ledger import Entry, Ledger, read_entry

KEYS = (0, 1, 2, 1 << 62, (1 << 63) - 1, 1 << 63, (1 << 64) - 1)
TEXTS = ("", '"a\\b"', "\0\n\x7f\xff", "\u2028\U0001f600", "[1]")


def test_random_histories_agree_with_a_dictionary_and_only_sealed_changes_are_stored(monkeypatch):
    monkeypatch.setattr(ledger_module, "MAX_CACHED_ENTRIES", 3)
    chance = random.Random(1)
    with scratch_state() as db:
        ledger, model, sealed = Ledger(db), {}, None
        for _ in range(5000):
            key, action = chance.choice(KEYS), chance.randrange(6)
            if action < 2:
                changes = {"seen_at": chance.getrandbits(63), "decided_at": chance.getrandbits(63)}
                if is_edit := action or key not in model:
                    changes |= {"verdict": "seen", "etag": chance.choice(TEXTS), "is_broken": chance.random() < 0.5}
                model[key] = replace(model.get(key, Entry()), **changes)
                for name, value in changes.items():
                    setattr(ledger.edit(key) if is_edit else ledger.edit_times(key), name, value)
            elif action == 2:
                ledger.load(chance.sample(KEYS, 4))
            elif action == 3 and sealed is None:
                ledger.seal()
                sealed = dict(model)
            elif action == 4 and sealed is not None:
                with transaction(db):
                    ledger.write()
                ledger.written()
                assert [read_entry(db, key) for key in KEYS] == [sealed.get(key) for key in KEYS]
                sealed = None
            assert ledger.get(key) == model.get(key, Entry())
