"""Summarizing, with a model or without one."""
