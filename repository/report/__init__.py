"""What the gateways see, in totals: gathered from the nodes, then laid out as charts."""
