"""Search by meaning. What `vector_index.py` imports loads no numpy, so that a server without vectors never does."""
