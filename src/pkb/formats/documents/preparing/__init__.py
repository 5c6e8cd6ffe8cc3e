"""What anydoc would drop or misread, for each format: `prepare` mends a copy in memory, and gathers the side text."""
