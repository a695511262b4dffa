"""Words: how text is cut and folded, the same for pages and queries."""
