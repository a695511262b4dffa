from gateway_indexer.cli.summary import refusal_lines
from tests.gateway_indexer.pipeline.rig import Rig


def test_a_count_that_is_taken_leaves_the_lines_and_their_shares():
    with Rig() as rig:
        for status in 304, 304, 304, 404, 200:
            rig.verdict(f"/{status}", status=status)
        tally = rig.pipeline.tally
    assert [tally.take_count("not_modified") for _ in range(2)] == [3, 0]
    assert next(refusal_lines(tally)).split()[:3] == ["1", "50.0%", "error_status"]
