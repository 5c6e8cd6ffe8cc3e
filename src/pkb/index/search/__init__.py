"""From a query to ranked items and their snippets."""
