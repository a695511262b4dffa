"""The repository: from batches of postings to ranked results."""
