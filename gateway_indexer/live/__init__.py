"""Live capture: the kernel's ring, the machine's links and routes, and the daemon that joins them to the pipeline."""
