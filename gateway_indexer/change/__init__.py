"""Remembers what was sent, so that only changes are."""
