"""A process that keeps nothing, and stands between callers and the nodes."""
