"""OAuth resource-server mode, against an issuer on loopback."""

import json
import time

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from replicas import Replica, bearer
from servers import scripted_http
from starlette.requests import Request
from starlette.responses import JSONResponse

from pkb.config import Config, OAuth
from pkb.errors import ConfigError, Forbidden, Unavailable
from pkb.server.http import oauth
from pkb.server.http.access import protect
from pkb.server.http.callers import caller_of
from pkb.server.workarounds.refusals import ExplainRefusals

AUDIENCE = "https://kb.example.com/mcp"
KEYS = {
    "rsa": ("RS256", rsa.generate_private_key(65537, 2048)),
    "ec": ("ES256", ec.generate_private_key(ec.SECP256R1())),
    "new": ("ES256", ec.generate_private_key(ec.SECP256R1())),
}
pytestmark = pytest.mark.anyio


class Login:
    """An authorization server, as far as a resource server sees it."""

    def __init__(self):
        self.published = ["rsa", "ec"]
        self.metadata_path = "/team/.well-known/openid-configuration"
        self.away = False
        self.key_requests = 0

    def answer(self, request):
        if self.away:
            return 502, {}, b"<html>Bad gateway</html>"
        if request.path == self.metadata_path:
            return 200, {}, json.dumps({"issuer": self.url, "jwks_uri": f"{self.url}/keys"}).encode()
        if request.path != "/team/keys":
            return 404, {}, b""
        self.key_requests += 1
        keys = [
            jwt.get_algorithm_by_name(KEYS[name][0]).to_jwk(KEYS[name][1].public_key(), as_dict=True) | {"kid": name}
            for name in self.published
        ]
        return 200, {}, json.dumps({"keys": keys}).encode()

    def claims(self, **changes):
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "ada", "exp": time.time() + 600, "scope": "read write"}
        return {name: value for name, value in (claims | changes).items() if value is not None}

    def token(self, key="rsa", kid=None, **changes):
        return jwt.encode(self.claims(**changes), KEYS[key][1], KEYS[key][0], {"kid": kid or key})


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    login = Login()
    with scripted_http(login.answer) as address:
        login.url = f"{address}/team"
        settings = {"oauth": {"issuer": login.url, "audience": AUDIENCE}}
        with Replica(tmp_path_factory.mktemp("home"), settings, tmp_path_factory.mktemp("notes")) as replica:
            yield login, replica.ready()


@pytest.fixture
def login(enter):
    login = Login()
    login.url = f"{enter(scripted_http(login.answer))}/team"
    return login


def test_a_challenge_leads_a_client_to_the_issuer(team):
    login, server = team
    challenge = server.post(None, "echo", {"text": "a"}).headers["www-authenticate"]
    path = "/.well-known/oauth-protected-resource/mcp"
    assert f'resource_metadata="https://kb.example.com{path}"' in challenge
    metadata = server.http.get(path).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [login.url])
    assert server.http.get(path.removesuffix("/mcp")).json() == metadata


@pytest.mark.parametrize("key", ["rsa", "ec"])
async def test_the_issuers_user_writes_under_their_name(team, era, key):
    login, server = team
    async with server.client(login.token(key), era) as client:
        await client.call_tool("write", {"title": f"{key} {era}", "body": "a"})
        history = await client.call_tool("history", {"id": f"{key} {era}"})
    assert history.structured_content["changes"][0]["by"] == "oauth:ada"


@pytest.mark.parametrize(
    "fault",
    [
        {"exp": 1_700_000_000},
        {"exp": None},
        {"nbf": 4_000_000_000},
        {"aud": "https://other.example.com/mcp"},
        {"aud": None},
        {"iss": "https://other.example.com"},
        {"sub": None},
        {"key": "new"},
        {"key": "new", "kid": "ec"},
        {"key": "ec", "kid": "rsa"},
    ],
    ids=str,
)
def test_a_token_with_one_fault_is_refused(team, fault):
    login, server = team
    response = server.post(login.token(**fault), "echo", {"text": "a"})
    assert response.status_code == 401
    assert 'error="invalid_token"' in response.headers["www-authenticate"]
    assert response.json()["error"]["message"].startswith("The token ")


def test_a_token_without_the_issuers_signature_is_refused(team):
    login, server = team
    unsigned = jwt.encode(login.claims(), None, "none", {"kid": "rsa"})
    symmetric = jwt.encode(login.claims(), "a" * 32, "HS256", {"kid": "rsa"})
    for token in (unsigned, symmetric, "a.b.c", "opaque"):
        assert server.post(token, "echo", {"text": "a"}).status_code == 401


def test_scopes_come_from_the_token(team):
    login, server = team
    assert "write" in server.error(login.token(scope="openid read rewrite"), "write", title="Scoped", body="a")
    assert server.call(login.token(scope=None, scp=["read", "write"]), "write", title="Scoped", body="a")
    assert server.post(login.token(scope="openid"), "echo", {"text": "a"}).status_code == 403


async def test_a_session_takes_the_scopes_of_each_request(team):
    login, server = team

    def bearing(request):
        request.headers["Authorization"] = f"Bearer {login.token(scope=scope)}"
        return request

    scope = "read write"
    async with server.client(mode="legacy", auth=bearing) as client:
        assert not (await client.call_tool("write", {"title": "Before", "body": "a"})).is_error
        scope = "read"
        assert (await client.call_tool("write", {"title": "After", "body": "a"})).is_error


async def test_keys_are_fetched_once_and_again_when_they_rotate(login, monkeypatch):
    issuer = oauth.Issuer(OAuth(issuer=login.url, audience=AUDIENCE))
    monkeypatch.setattr(oauth, "ASK_AGAIN_SECONDS", 600)
    await issuer.principal(login.token())
    login.published = ["new"]
    with pytest.raises(Forbidden):
        await issuer.principal(login.token("new"))
    assert login.key_requests == 1
    monkeypatch.setattr(oauth, "ASK_AGAIN_SECONDS", -1)
    await issuer.principal(login.token("new"))
    with pytest.raises(Forbidden):
        await issuer.principal(login.token("rsa"))


async def test_known_keys_outlast_a_short_outage_of_the_issuer(login, monkeypatch):
    issuer = oauth.Issuer(OAuth(issuer=login.url, audience=AUDIENCE))
    await issuer.principal(login.token())
    login.away = True
    monkeypatch.setattr(oauth, "ASK_AGAIN_SECONDS", -1)
    monkeypatch.setattr(oauth, "KEYS_SECONDS", -1)
    await issuer.principal(login.token())
    monkeypatch.setattr(oauth, "OUTAGE_SECONDS", -1)
    with pytest.raises(Unavailable, match="Cannot get the keys"):
        await issuer.principal(login.token())


async def test_an_issuer_without_openid_is_found_and_another_claim_can_name_the_user(login):
    login.metadata_path = "/.well-known/oauth-authorization-server/team"
    issuer = oauth.Issuer(OAuth(issuer=login.url, audience=AUDIENCE, name_claim="email"))
    assert (await issuer.principal(login.token(email="ada@example.com"))).name == "oauth:ada@example.com"


@pytest.mark.parametrize("granted", ["read write", f"{AUDIENCE}/read {AUDIENCE}/write other/code"])
async def test_entra_id_names_the_server_by_a_guid_and_its_scopes_with_a_prefix(login, granted):
    async def tell_scopes(scope, receive, send):
        await JSONResponse(sorted(caller_of(Request(scope)).scopes))(scope, receive, send)

    async def post(**claims):
        return await http.post("/mcp", headers=bearer(login.token(**claims)))

    guid = "6e74172b-be56-4843-9ff4-e66a39bb12e3"
    with pytest.raises(ConfigError, match="token_audience"):
        protect(tell_scopes, Config(oauth=OAuth(issuer=login.url, audience=guid)), "127.0.0.1")
    settings = OAuth(issuer=login.url, audience=AUDIENCE, token_audience=guid, scope_prefix=f"{AUDIENCE}/")
    app = ExplainRefusals(protect(tell_scopes, Config(oauth=settings), "127.0.0.1"))
    asked = [f"{AUDIENCE}/{scope}" for scope in ("code", "read", "write")]
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="https://kb.example.com") as http:
        assert (await post(aud=guid, scope=None, scp=granted)).json() == ["read", "write"]
        metadata = (await http.get("/.well-known/oauth-protected-resource/mcp")).json()
        assert (metadata["resource"], metadata["scopes_supported"]) == (AUDIENCE, asked)
        id_token = {"aud": guid, "scope": None}
        for status, claims in ((401, {"aud": AUDIENCE}), (403, id_token)):
            refused = await post(**claims)
            assert refused.status_code == status
            assert f'scope="{" ".join(asked)}"' in refused.headers["WWW-Authenticate"]


async def test_an_issuer_that_is_away_is_no_reason_to_sign_in_again(login):
    login.away = True
    app = ExplainRefusals(protect(None, Config(oauth=OAuth(issuer=login.url, audience=AUDIENCE)), "127.0.0.1"))
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="https://kb.example.com") as http:
        response = await http.post("/mcp", headers=bearer(login.token()))
    assert (response.status_code, response.headers["retry-after"]) == (503, "5")
