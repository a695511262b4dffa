"""The gateway: from packets to batches of postings."""
