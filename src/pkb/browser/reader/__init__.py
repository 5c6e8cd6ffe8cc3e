"""What the reading pane shows of each kind of item, and the pictures and originals that go with it."""
