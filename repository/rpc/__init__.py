"""gRPC: the services and their clients."""

import os

# The C library would print its own account of each failure that we report in one line.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
