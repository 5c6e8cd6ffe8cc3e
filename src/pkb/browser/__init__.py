"""The page that shows a knowledge base: inside a chat as an MCP App, or in a browser through `pkb ui`.

The page itself is the JavaScript in `page/`, which `assembly.py` joins into one document. The rest of this package
answers the page's tool calls. Read `showing.py` first: it prepares an item for the reading pane.
"""
