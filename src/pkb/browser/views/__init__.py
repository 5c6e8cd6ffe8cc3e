"""Builds the page's other views, one in each module: overview, links, history, problems, tasks, bases and canvases."""
