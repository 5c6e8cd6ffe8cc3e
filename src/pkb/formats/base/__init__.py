"""The YAML and the expressions of Obsidian's Bases, as they are written. `pkb.bases` evaluates them."""
