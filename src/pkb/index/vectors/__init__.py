"""Search by meaning. `meaning`, `profile`, `store`, `sharing` and `fusion` load no numpy, and the others may."""
