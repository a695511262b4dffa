"""Ctrl-C, for a command that has work to finish."""

import signal


class Interruption:
    """Notes the first. A second one ends the program."""

    def __init__(self) -> None:
        self.has_come = False
        signal.signal(signal.SIGINT, self._note)

    def _note(self, *_: object) -> None:
        self.has_come = True
        signal.signal(signal.SIGINT, signal.default_int_handler)
