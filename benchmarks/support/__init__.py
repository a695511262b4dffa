"""What the benchmarks share: pages, workloads, the peer and a stopwatch."""
