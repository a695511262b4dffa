"""The sink for a repository on the network."""

from gateway_indexer.delivery.remote import RemoteSink
from tests.delivery.toy_gateway import toy_gateway
from tests.rpc.servers import server_thread
from tests.support.processes import wait_for


def test_an_idle_sink_notices_that_the_repository_has_stopped(tmp_path):
    with server_thread(tmp_path / "index") as server:
        sink = RemoteSink(str(server.address))
        with toy_gateway(tmp_path / "state", sink) as gateway:
            gateway.courier.greet()
            assert not sink.has_hung_up
            server.stop()
            wait_for(lambda: sink.has_hung_up, "the end of the stream")
