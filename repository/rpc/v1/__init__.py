"""Messages generated at build time from `protos/`."""
