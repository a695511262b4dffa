"""A large, ordinary site gets in with default settings."""

from benchmarks.support.corpus import manual
from gateway_indexer.admission.explanation import explain
from gateway_indexer.admission.scope import Scope
from gateway_indexer.config.load import load_config
from gateway_indexer.delivery.state import embedded_state, read_state
from repository.node.verify import verify_index
from tests.support.network import SERVER
from tests.support.nginx import nginx
from tests.support.programs import require
from tests.support.tcpdump import record

HOST = "docs.example.org"


def test_the_pages_of_the_python_manual_that_wget_reaches_are_indexed(network, tmp_path, cli):
    require("apt-get", "dpkg", "nginx", "tcpdump", "wget")
    (root,) = manual("python3.11-doc").iterdir()
    capture, mirror, config = tmp_path / "wget.pcap", tmp_path / "mirror", tmp_path / "gateway.toml"
    with nginx(network.server, root, "log_not_found off;"), record(network.router, "lan", capture):
        options = ("--no-host-directories", "--compression=gzip", "--header", f"Host: {HOST}", "-P", mirror)
        # The manual also links to files that are not served, so wget ends with an error.
        network.client.run("wget", "-r", "-q", "--no-proxy", *options, f"http://{SERVER}/", check=False)
    config.write_text(f'[gateway]\nnetwork = "campus"\n[[site]]\nhost = "{HOST}"\nservers = ["{SERVER}"]')
    index = tmp_path / "index"
    cli("replay", capture, "--config", config, "--index", index)

    reached = [f"http://{HOST}/{path.relative_to(mirror)}" for path in mirror.rglob("*.html")]
    with read_state(embedded_state(index)) as db:
        scope = Scope(load_config(config))
        missing = [answer for url in reached if not (answer := explain(db, scope, url)).indexed]
    assert verify_index(index)[1] >= len(reached) - len(missing)
    assert len(reached) > 500
    assert len(missing) <= len(reached) // 100, missing
