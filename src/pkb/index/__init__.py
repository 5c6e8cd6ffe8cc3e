"""Everything that is derived from the sources, and can be rebuilt from them."""
