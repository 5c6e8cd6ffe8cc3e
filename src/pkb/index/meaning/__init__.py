"""Search by meaning. Only `meaning`, `store` and `backlog` may be imported at once: the others load numpy."""
