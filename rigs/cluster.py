"""A whole cluster on one loopback address: NATS with the shipped configuration, replicas and front ends."""

import json
import random
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from repository.api.admin_client import RemoteAdmin
from repository.cluster.shared.key_value import RECORDS_STREAM
from repository.cluster.shared.stream import Stream
from repository.cluster.transport.bus import Bus, connected
from repository.cluster.transport.connection import NatsSettings
from repository.cluster.transport.leader import STREAM
from repository.cluster.transport.tasks import retry
from repository.errors import Error, UnavailableError
from repository.rpc.v1.admin_pb2 import Status, StatusRequest
from repository.runtime.addresses import Address
from repository.server.tls.authority import Authority
from rigs.processes import CHECKOUT, GATEWAY_INDEXER, Argument, run, wait_for

NATS_PORT, ROUTE_PORT, MONITOR_PORT, GRPC_PORT, HTTP_PORT = 14220, 16220, 18220, 17700, 18080
PATIENCE_SECONDS = 120
MEETING_SECONDS, MAX_STARTS = 10, 5

_WAITED_FOR_NATS = ("gateway-indexer: cannot reach NATS", "gateway-indexer: JetStream is not available")


class LocalCluster:
    """Its processes are named nats-N, replica-NODE-N and front-N. Each has a log, and a directory if it needs one."""

    def __init__(self, directory: Path, host: str, servers: int) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.host = directory, host
        self.commands: dict[str, list[Argument]] = {}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.keys = directory / "keys"
        self.one_machine = directory / "one-machine"
        """A place for an index to compare with."""
        self.admin_credentials: Path | None = None
        Authority.create(self.keys)
        hosts = [self.host_of(f"nats-{number}") for number in range(servers)]
        self.member = Authority(self.keys).issue_member("member", sorted(set(hosts)), days=30)
        self.servers = ",".join(f"{each}:{NATS_PORT + number}" for number, each in enumerate(hosts))
        self.access: list[Argument] = ["--nats", self.servers, "--nats-credentials", self.member]
        for number in range(servers):
            configuration = directory / f"nats-{number}.conf"
            configuration.write_text(self._configuration(number, servers))
            self.commands[f"nats-{number}"] = ["nats-server", "--config", configuration]

    @property
    def address(self) -> str:
        """For --repository."""
        return ",".join(f"{self.host_of(name)}:{GRPC_PORT + number}" for number, name in enumerate(self.named("front")))

    def host_of(self, name: str) -> str:
        return self.host

    def command_of(self, name: str) -> list[Argument]:
        return self.commands[name]

    def named(self, start: str) -> list[str]:
        return [name for name in self.commands if name.startswith(start)]

    def init(self, *options: Argument) -> str:
        self.start_nats()
        copies = len(self.named("nats"))
        return run(*GATEWAY_INDEXER, "cluster", "init", *self.access, "--copies", copies, *options).stdout

    def start_nats(self) -> None:
        """When new servers of 2.10.27 start together, their leader now and then overlooks one until a restart."""
        names = self.named("nats")
        for _ in range(MAX_STARTS):
            self.start(*names)
            self.wait_for_nats()
            with suppress(TimeoutError):
                wait_for(self._leader_knows_all, "the servers to meet", MEETING_SECONDS, pause=0.1)
                return
            self.stop(*names)
        raise Error("the NATS servers do not all meet")

    def add_replicas(self, node: int, count: int, *options: Argument) -> None:
        for name in (f"replica-{node}-{number}" for number in range(count)):
            place: list[Argument] = [self.directory / name, "--node", node, "--name", name]
            self.commands[name] = [*GATEWAY_INDEXER, "replica", *place, *self.access, *options]
            self.start(name)

    def add_front(self, *options: Argument) -> None:
        number = len(self.named("front"))
        listen = f"{self.host_of(f'front-{number}')}:{GRPC_PORT + number}"
        ports = ["--listen", listen, "--http", f"{self.host}:{HTTP_PORT + number}"]
        self.commands[f"front-{number}"] = [*GATEWAY_INDEXER, "serve", *self.access, *ports, *options]
        self.start(f"front-{number}")

    def start(self, *names: str) -> None:
        for name in names:
            with (self.directory / f"{name}.log").open("ab") as log:
                command = [str(word) for word in self.command_of(name)]
                self.processes[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def kill(self, *names: str) -> None:
        for name in names:
            self.processes[name].kill()
        for name in names:
            self.processes.pop(name).wait()

    def stop(self, *names: str) -> None:
        for name in names:
            self.processes[name].terminate()
        for name in names:
            self.processes.pop(name).wait()

    def bus(self) -> AbstractContextManager[Bus]:
        return connected(NatsSettings(Address.parse_list(self.servers), self.member))

    def leader(self) -> str:
        """The NATS server that leads the log."""

        async def ask(bus: Bus) -> str:
            with bus.jetstream() as jetstream:
                group = (await jetstream.stream_info(STREAM)).cluster
            if not group or not group.leader:
                raise UnavailableError("the log has no leader")
            return group.leader

        with self.bus() as bus:
            return bus.run(retry(partial(ask, bus), PATIENCE_SECONDS))

    def limit_store(self, size: str) -> None:
        """From the NATS servers' next start."""
        for path in self.directory.glob("nats-*.conf"):
            path.write_text(re.sub(r"max_file_store: \w+", f"max_file_store: {size}", path.read_text()))

    def wipe(self, name: str) -> None:
        shutil.rmtree(self.directory / name)

    def log(self, name: str) -> str:
        return (self.directory / f"{name}.log").read_text()

    def status(self, address: str | None = None) -> Status:
        with closing(RemoteAdmin(address or self.address, self.admin_credentials)) as admin:
            return admin.status(StatusRequest())

    def wait_for_nats(self, *, snapshots: bool = True) -> None:
        """Without `snapshots`, their streams may still be holding elections."""
        path = "/healthz" if snapshots else "/healthz?js-server-only=true"
        for number in range(len(self.named("nats"))):
            wait_for(partial(self._is_healthy, number, path), f"nats-{number}", PATIENCE_SECONDS, pause=0.1)
        if not snapshots:
            with self.bus() as bus:
                for stream in (STREAM, RECORDS_STREAM):
                    bus.run(retry(Stream(bus, stream).check_copies, PATIENCE_SECONDS))

    def wait_until_whole(self, *, snapshots: bool = True) -> Status:
        """Until every process runs, and every front end finds every replica up to date. Return what one says then."""

        def whole_status() -> Status | None:
            self._check_running()
            with suppress(Error):
                statuses = [self.status(address) for address in self.address.split(",")]
                seen = [replica for status in statuses for replica in status.replicas]
                current = [each for each in seen if each.HasField("lag") and not (each.lag or each.failure)]
                if len(current) == len(self.named("replica")) * len(statuses):
                    return statuses[0]
            return None

        self.wait_for_nats(snapshots=snapshots)
        return wait_for(whole_status, "the cluster to be whole", PATIENCE_SECONDS, pause=0.2)

    def _check_running(self) -> None:
        """A process ends if NATS keeps it waiting at its start. It is started again, as its unit would have it."""
        for name in [name for name, process in self.processes.items() if process.poll() is not None]:
            last_words = self.log(name).strip().splitlines()[-1]
            if not last_words.startswith(_WAITED_FOR_NATS):
                raise Error(f"{name} has ended: {last_words}")
            self.start(name)

    def _is_healthy(self, number: int, path: str) -> bool:
        self._check_running()
        return self._monitor(number, path) is not None

    def _leader_knows_all(self) -> bool:
        servers = len(self.named("nats"))
        reports = (json.loads(self._monitor(number, "/jsz") or "{}") for number in range(servers))
        return any(len(each.get("meta_cluster", {}).get("replicas") or ()) == servers - 1 for each in reports)

    def _monitor(self, number: int, path: str) -> bytes | None:
        host = self.host_of(f"nats-{number}")
        with suppress(OSError, HTTPException), closing(HTTPConnection(host, MONITOR_PORT + number, 5)) as http:
            http.request("GET", path)
            if (response := http.getresponse()).status == 200:
                return response.read()
        return None

    def _configuration(self, number: int, servers: int) -> str:
        text = (CHECKOUT / "systemd" / "nats-server.conf").read_text()
        if servers == 1:
            text = re.sub(r"(?ms)^cluster \{.*?^\}", "", text)
        hosts = [self.host_of(f"nats-{each}") for each in range(3)]
        changes = {
            "server_name: nats-1": f"server_name: nats-{number}",
            "0.0.0.0:4222": f"{hosts[number]}:{NATS_PORT + number}",
            "0.0.0.0:6222": f"{hosts[number]}:{ROUTE_PORT + number}",
            "127.0.0.1:8222": f"{hosts[number]}:{MONITOR_PORT + number}",
            "/var/lib/nats": str(self.directory / f"nats-{number}"),
            "/etc/nats/member": str(self.member),
            **{f"nats-{other + 1}.example.org:6222": f"{hosts[other]}:{ROUTE_PORT + other}" for other in range(3)},
        }
        for old, new in changes.items():
            text = text.replace(old, new)
        return text


@contextmanager
def local_cluster(directory: Path, servers: int = 3, host: str | None = None) -> Iterator[LocalCluster]:
    """Nothing runs yet. By default it has an address of its own, so that it finds its ports free after each kill."""
    host = host or ".".join(map(str, (127, *random.SystemRandom().sample(range(1, 255), 3))))
    cluster = LocalCluster(directory.absolute(), host, servers)
    try:
        yield cluster
    finally:
        cluster.kill(*cluster.processes)


def start_whole(
    cluster: LocalCluster,
    replica_options: Sequence[Argument] = (),
    front_options: Sequence[Argument] = (),
    nodes: int = 3,
) -> None:
    """Nodes with two replicas each, and two front ends."""
    cluster.init("--nodes", nodes)
    for node in range(nodes):
        cluster.add_replicas(node, 2, *replica_options)
    for _ in range(2):
        cluster.add_front(*front_options)
    cluster.wait_until_whole()
