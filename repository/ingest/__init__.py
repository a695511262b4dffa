"""The writing side of an index: from deliveries to commits."""
