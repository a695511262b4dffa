"""When to send, and when to try again. Nothing here reads a clock."""

from dataclasses import dataclass, replace
from typing import Literal

from repository.rpc.v1.ingest_pb2 import Settings

Mode = Literal["dribble", "batch", "adaptive"]
_MODES: dict[str, Mode] = {"dribble": "dribble", "batch": "batch", "adaptive": "adaptive"}

QUIET_LOAD = 0.25
BUSY_LOAD = 0.9
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 30.0
SHORTEST_GREETING_SECONDS = 1.0
LONGEST_GREETING_SECONDS = 5.0
"""Until it hears the news, a gateway may call a page unchanged that the repository has lost."""


@dataclass(frozen=True, slots=True)
class Policy:
    mode: Mode = "adaptive"
    deadline: float = 300.0
    """The most seconds for which a batch is held back."""

    def delay(self, load: float) -> float:
        """The seconds for which to hold a batch while `load`, a share from 0 to 1, of the uplink is in use."""
        if self.mode == "dribble" or load <= QUIET_LOAD:
            return 0.0
        if self.mode == "batch" or load >= BUSY_LOAD:
            return self.deadline
        return self.deadline * ((load - QUIET_LOAD) / (BUSY_LOAD - QUIET_LOAD)) ** 2

    def under(self, settings: Settings) -> "Policy":
        """This policy, with whatever the repository overrides."""
        mode = _MODES.get(settings.delivery_mode, self.mode)
        return replace(self, mode=mode, deadline=settings.deadline_seconds or self.deadline)


def greeting_delay(quiet: float) -> float:
    """How long to wait before asking for news again, when there has been none for `quiet` seconds."""
    return min(max(quiet / 10, SHORTEST_GREETING_SECONDS), LONGEST_GREETING_SECONDS)


def retry_delay(failures: int, chance: float) -> float:
    """Exponential backoff. `chance`, from 0 to 1, keeps gateways from all returning at once."""
    longest = min(FIRST_RETRY_SECONDS * 2.0 ** min(failures - 1, 32), LONGEST_RETRY_SECONDS)
    return longest * (1 + chance) / 2
