"""The testbed's parts. A trial plays one script of visits and edits to one indexer, in a network of its own."""
