"""What the page shows besides the text of items: neighbours, the history, problems, tasks, bases and canvases."""
