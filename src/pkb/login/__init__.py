"""OAuth logins to mail providers and upstream servers, on the MCP SDK's OAuth client."""
