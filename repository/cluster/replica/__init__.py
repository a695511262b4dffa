"""A process that keeps a copy of one node, and answers for it."""
