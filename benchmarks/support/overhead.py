"""The gateway's traffic as a share of the responses that pass it. The testbed measures it for the simulation."""

from pathlib import Path

_RECORD = Path(__file__).with_suffix(".txt")


def record(share: float) -> None:
    _RECORD.write_text(f"{share:.3f}\n")


def recorded() -> float:
    return float(_RECORD.read_text())
