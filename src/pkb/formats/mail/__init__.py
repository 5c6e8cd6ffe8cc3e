"""Messages, and the files that hold them."""
