"""Failures that have a status code of their own, whatever was called."""

from repository.errors import Error


class DeadlineError(Error):
    """The answer was not ready in time."""


class NotFoundError(Error):
    """What was asked for is not there."""


class UnavailableError(Error):
    """There is no answer to be had here and now. Another server, or a later try, may have one."""
