"""What JetStream keeps for the cluster: its layout, a log for each node, and snapshots."""
