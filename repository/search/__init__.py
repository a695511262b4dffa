"""From a query to ranked results.

`coordinator` takes a query through the folders `parse`, `plan`, `match`, `rank` and `present`. It asks each node by
the `protocol`, which a node's `searcher` answers from a `snapshot` of its segments. What a snapshot's queries share
is in its `node_state`.
"""
