"""The MCP server, built on the official Python SDK. Start with `app.py`, which lists all that the server offers.

- `tools/`, `resources.py`, `prompts.py` and `subscriptions.py` are MCP's features of those names.
- `service.py` opens the knowledge base that they all use.
- `http/` is the Streamable HTTP transport, with its logins. stdio needs no code of ours.
- `workarounds/` has the code that goes around the SDK, each piece with its reason.

docs/mcp-features.md is a guided tour.
"""
