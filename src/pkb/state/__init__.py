"""Durable SQL: what cannot be rebuilt from the sources."""
