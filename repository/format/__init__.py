"""The bytes on the wire and on disk: batches, segments and the mixed lists inside both."""
