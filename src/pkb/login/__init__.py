"""OAuth logins to mail providers and upstream servers, built on the MCP SDK's OAuth client.

Read `login.py` first. `mail.py` and `upstream.py` set up a `Login` for each kind of server, `browser.py` and
`device.py` are the two ways in which a user logs in, and `stored.py` keeps the tokens in the keyring.
"""
