"""The page that shows a knowledge base: inside a chat as an MCP App, or in a browser through `pkb ui`."""
