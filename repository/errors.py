"""The one kind of failure that is the user's to mend."""


class Error(Exception):
    """A failure whose message is one line that names the cause. Anything else that is raised is a bug."""
