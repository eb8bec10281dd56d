"""The frozen values that cross rooms: the plan, a prefix and its state, a host, a report."""
