"""What the page shows besides the text of items: the history, problems, tasks, bases and canvases."""
