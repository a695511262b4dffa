from gateway_indexer.pipeline.commits import (
    GATHER_CHANGES,
    GATHER_CHANGES_IN_HEAVY_TRAFFIC,
    GATHER_VISITS,
    HEAVY_TRAFFIC,
)
from rigs.processes import wait_for
from tests.gateway_indexer.pipeline.rig import SECOND, Rig, exchange


def removals_after(rig, delay):
    rig.pipeline.tick(rig.now + delay)
    wait_for(lambda: rig.pipeline.tick(rig.now + delay) or not rig.pipeline._batcher.is_sealed, "the batch")
    rig.index(flush=False)
    return len(rig.removals)


def test_a_repeated_removal_waits_for_the_visit_counts():
    with Rig(live=True) as rig:
        rig.see("/gone", status=404)
        assert removals_after(rig, GATHER_CHANGES) == 1
        rig.see("/gone", status=404)
        assert removals_after(rig, GATHER_CHANGES) == 1
        assert removals_after(rig, GATHER_VISITS) == 2


def test_changes_gather_for_longer_in_heavy_traffic():
    with Rig(live=True) as rig:
        rig.see("/gone", status=404)
        assert removals_after(rig, 0) == 1
        rig.see("/gone-too", status=404, after=0)
        images = [exchange("/logo.png", None, type="image/png", time=rig.now) for _ in range(HEAVY_TRAFFIC)]
        rig.pipeline.feed(images, rig.now)
        assert removals_after(rig, GATHER_CHANGES) == 1
        assert removals_after(rig, GATHER_CHANGES_IN_HEAVY_TRAFFIC) == 2


def test_the_wait_after_a_burst_ends_when_the_batch_is_due():
    with Rig(live=True) as rig:
        rig.see("/gone", status=404)
        assert removals_after(rig, 0) == 1
        rig.see("/gone-too", status=404, after=0)
        images = [exchange("/logo.png", None, type="image/png", time=rig.now) for _ in range(HEAVY_TRAFFIC // 10 - 1)]
        rig.pipeline.feed(images, rig.now)
        assert rig.pipeline.wait(rig.now) == 0.1
        assert removals_after(rig, SECOND // 10 - 1) == 1
        assert removals_after(rig, SECOND // 10) == 2
