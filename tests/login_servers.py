"""An OAuth provider on loopback, and servers that take only its tokens: Dovecot, an MCP server, a scripted IMAP."""

import base64
import hashlib
import json
import secrets
import socket
import socketserver
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import servers

CLIENT_ID = "my-app"
CLIENT_SECRET = "app-secret-4Kd9"
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


@dataclass
class Grant:
    user: str
    refresh_token: str = ""
    access_token: str = ""
    is_revoked: bool = False


class Provider:
    """As strict as any: a refresh token works once, and a second use revokes the whole login."""

    def __init__(self):
        self.issued = {}
        self._codes = {}
        self._lock = threading.Lock()
        self.reset()

    def reset(self, user="ada"):
        self.user = user
        """Who sits at the browser."""
        self.grant = None
        self.lifetime = 3600
        self.outage = self.refusal = None
        self.pkce_methods = ["S256"]
        self.consents = self.registers = True
        self.needs_secret = False
        self.polls = ["authorization_pending"]
        self.refreshes = 0
        self.before_refresh = lambda: None
        self.asked = {}

    def settings(self):
        paths = {"authorization": "authorize", "token": "token", "device": "device", "revocation": "revoke"}
        return {f"{key}_url": f"{self.url}/{path}" for key, path in paths.items()} | {"scopes": ["mail"]}

    def user_of(self, token):
        grant = self.issued.get(token)
        return grant.user if grant and grant.access_token == token and not grant.is_revoked else None

    def answer(self, request):
        url = urlsplit(request.path)
        form = dict(parse_qsl(url.query) + parse_qsl(request.body.decode()))
        if url.path == "/authorize":
            return 302, {"Location": self._authorize(form)}, b""
        if url.path == "/token" and self.outage:
            return self.outage, {}, b"<html>Back soon</html>"
        if form.get("grant_type") == "refresh_token":
            self.before_refresh()
        with self._lock:
            body = self._json(url.path, form, request.body)
        return 400 if "error" in body else 200, {"Content-Type": "application/json"}, json.dumps(body).encode()

    def _authorize(self, form):
        self.asked = form
        code = secrets.token_hex()
        self._codes[code] = form["code_challenge"], form["redirect_uri"]
        outcome = {"code": code} if self.consents else {"error": "access_denied", "error_description": "No\33[2J way"}
        return f"{form['redirect_uri']}?{urlencode(outcome | {'state': form['state'], 'iss': self.issuer})}"

    def _json(self, path, form, body):
        match path:
            case "/.well-known/oauth-authorization-server/realm":
                endpoints = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
                endpoints |= {"device_authorization": "device"} | (
                    {"registration": "register"} if self.registers else {}
                )
                metadata = {f"{key}_endpoint": f"{self.url}/{path}" for key, path in endpoints.items()}
                methods = {"token_endpoint_auth_methods_supported": ["none", "client_secret_post"]}
                return (
                    metadata | methods | {"issuer": self.issuer, "code_challenge_methods_supported": self.pkce_methods}
                )
            case "/register":
                return json.loads(body) | {"client_id": CLIENT_ID}
            case "/introspect":
                user = self.user_of(form["token"])
                return {"active": "true", "username": user} if user else {"active": "false", "username": self.user}
            case _ if form.get("client_id") != CLIENT_ID:
                return {"error": "invalid_client", "error_description": "No such app"}
            case _ if self.needs_secret and form.get("client_secret") != CLIENT_SECRET:
                return {"error": "invalid_client", "error_description": f"Bad secret {form.get('client_secret')}"}
            case "/device":
                return {"device_code": "d", "user_code": "WDJB-MJHT", "verification_uri": self.url, "interval": 0}
            case "/revoke":
                self.issued[form["token"]].is_revoked = True
                return {}
        return self._token(form)

    def _token(self, form):
        self.token_request = form
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            if self.refusal:
                return {"error": self.refusal, "error_description": f"AADSTS53003: Blocked. {form}"}
            grant = self.issued[form["refresh_token"]]
            grant.is_revoked |= grant.refresh_token != form["refresh_token"]
            if grant.is_revoked:
                return {"error": "invalid_grant", "error_description": f"{form['refresh_token']} is revoked"}
            return self._issue(grant)
        if form["grant_type"] == DEVICE_GRANT:
            if self.polls:
                return {"error": self.polls.pop(0)}
        elif self._codes.pop(form["code"]) != (_challenge(form["code_verifier"]), form["redirect_uri"]):
            return {"error": "invalid_grant"}
        self.grant = Grant(self.user)
        return self._issue(self.grant)

    def _issue(self, grant):
        """They are as long as Microsoft's."""
        grant.access_token, grant.refresh_token = secrets.token_urlsafe(1100), secrets.token_urlsafe(1000)
        self.issued |= {grant.access_token: grant, grant.refresh_token: grant}
        tokens = {"access_token": grant.access_token, "refresh_token": grant.refresh_token}
        return tokens | {"token_type": "Bearer", "expires_in": self.lifetime}


def _challenge(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


@contextmanager
def oauth_provider():
    provider = Provider()
    with servers.scripted_http(provider.answer) as provider.url:
        provider.issuer = f"{provider.url}/realm"
        yield provider


@contextmanager
def dovecot_trusting(provider):
    """It asks the provider about each token."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings = Path(folder, "oauth2.conf")
        settings.write_text(
            f"introspection_url = {provider.url}/introspect\nintrospection_mode = post\n"
            "username_attribute = username\nactive_attribute = active\nactive_value = true\n"
        )
        settings.chmod(0o644)
        with servers.dovecot(f"passdb {{\ndriver = oauth2\nmechanisms = xoauth2\nargs = {settings}\n}}\n") as server:
            yield server


@contextmanager
def mcp_server_trusting(provider):
    """Gives its address. Only ada may use it."""
    import uvicorn
    from mcp.server.auth.provider import AccessToken
    from mcp.server.auth.settings import AuthSettings
    from mcp.server.mcpserver import Context, MCPServer

    class Verifier:
        async def verify_token(self, token):
            user = provider.user_of(token)
            return AccessToken(token=token, client_id=user, scopes=[], resource=url) if user == "ada" else None

    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        auth = AuthSettings(issuer_url=provider.issuer, resource_server_url=url, validate_token_resource=True)
        wiki = MCPServer("wiki", token_verifier=Verifier(), auth=auth, log_level="ERROR")

        @wiki.tool()
        async def greet(ctx: Context) -> str:
            header = ctx.headers["authorization"]
            return f"Hello {provider.user_of(header.removeprefix('Bearer '))}, with {header}"

        server = uvicorn.Server(
            uvicorn.Config(wiki.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1)
        )
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def refusing_imap(capabilities, refusal):
    """Gives its port, and the lines that it gets. `{}` in the refusal echoes the last of them."""
    received = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"* OK ready\r\n")
            for line in self.rfile:
                tag, command, *arguments = line.decode().split()
                received.append(line.decode().strip())
                if command == "CAPABILITY":
                    self.wfile.write(f"* CAPABILITY IMAP4rev1 {capabilities}\r\n{tag} OK done\r\n".encode())
                    continue
                if command == "AUTHENTICATE" and f"AUTH={arguments[0]}" in capabilities:
                    self.wfile.write(b"+ \r\n")
                    received.append(self.rfile.readline().decode().strip())
                self.wfile.write(f"{tag} {refusal.format(received[-1])}\r\n".encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1], received
        finally:
            server.shutdown()
