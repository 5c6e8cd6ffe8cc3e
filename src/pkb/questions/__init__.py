"""What a worker does to answer `sql` and `grep`. Little is imported here, so that it starts quickly."""
