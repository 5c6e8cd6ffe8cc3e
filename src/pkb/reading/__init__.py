"""The operations that read: from the index to results."""
