"""From a query to ranked results.

`coordinator` takes a query through the folders `parse`, `plan`, `match`, `rank` and `present`. It asks each node by
the `protocol`, which a node's `searcher` answers from a `snapshot` of its segments. What a snapshot's queries share
is in its `node_state`.

`node_search` matches and rescores without the GIL. If one node alone decides the order, the same call goes on through
`result_lister` and `hit_writer`. Otherwise the coordinator collapses, and then has each owner run `hit_writer`.
"""
