"""gRPC: the services and their clients."""
