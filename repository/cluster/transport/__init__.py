"""Reaching NATS, and calling other processes through it."""
