"""From an encoded batch to a repository that has it on disk."""
