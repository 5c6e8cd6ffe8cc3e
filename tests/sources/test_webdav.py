import logging

import pytest
import servers
from servers import PASSWORD, PASSWORD_REFERENCE, PASSWORD_VARIABLE

from pkb.errors import ConfigError, Unavailable
from pkb.sources import remote
from pkb.sources.base import File, Skipped
from pkb.sources.imap.source import Imap
from pkb.sources.webdav.source import WebDav

FILE = (
    "<d:resourcetype/><d:getetag>&quot;e1&quot;</d:getetag><d:getcontentlength>5</d:getcontentlength>"
    "<d:getlastmodified>Sun, 09 Sep 2001 01:46:40 GMT</d:getlastmodified>"
)
FOLDER = "<d:resourcetype><d:collection/></d:resourcetype>"


def entry(href, properties=FILE):
    """As Nextcloud writes it, with the properties that it lacks in a group of their own."""
    return (
        f"<d:response><d:href>{href}</d:href>"
        f"<d:propstat><d:prop>{properties}</d:prop><d:status>HTTP/1.1 200 OK</d:status></d:propstat>"
        "<d:propstat><d:prop><d:getcontentlength/></d:prop><d:status>HTTP/1.1 404 Not Found</d:status>"
        "</d:propstat></d:response>"
    )


def multistatus(*entries, prolog=""):
    return 207, {}, f'{prolog}<d:multistatus xmlns:d="DAV:">{"".join(entries)}</d:multistatus>'.encode()


def paths(source):
    return sorted(file.path for file in source.listing())


@pytest.fixture
def proxy(share, enter):
    folder, port = share
    (folder / "Bills").mkdir()
    (folder / "Bills/50% #2.pdf").write_bytes(b"x" * 200_000 + b"the end")
    (folder / ".hidden").write_bytes(b"")
    return enter(servers.Proxy(port))


@pytest.fixture
def source(connect, share, proxy):
    return connect(WebDav, f"http://me@127.0.0.1:{proxy.port}/{share[0].name}/")


@pytest.fixture
def scripted(connect, enter):
    def scripted(answer, path="/dav", **settings):
        return connect(WebDav, enter(servers.scripted_http(answer)) + path, user="me", **settings)

    return scripted


def test_a_name_is_encoded_exactly_once(source, share, proxy):
    assert paths(source) == ["Bills/50% #2.pdf"]
    assert source.read("Bills/50% #2.pdf").endswith(b"the end")
    expected = f"http://127.0.0.1:{proxy.port}/{share[0].name}/Bills/50%25%20%232.pdf"
    assert source.url("Bills/50% #2.pdf") == expected


def test_a_refresh_downloads_nothing_and_keeps_the_versions(source, proxy):
    assert list(source.listing()) == list(source.listing())
    assert b"GET " not in proxy.sent


def test_a_cut_off_body_is_never_taken_for_the_file(source, proxy):
    proxy.drop(b"the end", times=2)
    with pytest.raises(Unavailable):
        list(source.chunks("Bills/50% #2.pdf"))
    assert source.read("Bills/50% #2.pdf").endswith(b"the end")


@pytest.mark.parametrize("fault", ["drop", "stall"])
def test_a_listing_raises_rather_than_stop_short(source, proxy, monkeypatch, fault):
    monkeypatch.setattr(remote, "TIMEOUT_SECONDS", 0.5)
    getattr(proxy, fault)(b"</D:multistatus>")
    with pytest.raises(Unavailable, match="Cannot reach"):
        paths(source)
    proxy.heal()
    assert paths(source) == ["Bills/50% #2.pdf"]


def test_a_missing_root_is_not_an_empty_source(connect, share):
    source = connect(WebDav, f"http://me@127.0.0.1:{share[1]}/typo")
    for under in ("", "sub"):
        with pytest.raises(ConfigError, match=r"sources\.far\.url"):
            list(source.listing(under))


def test_a_wrong_password_names_the_setting_until_it_is_mended(source, proxy, monkeypatch, caplog):
    monkeypatch.setenv(PASSWORD_VARIABLE, "wrong-one")
    with caplog.at_level(logging.DEBUG), pytest.raises(ConfigError, match=r"sources\.far\.password") as error:
        paths(source)
    assert "wrong-one" not in caplog.text + str(error.value)
    assert proxy.sent.count(b"PROPFIND") == 1
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    assert paths(source)


def test_tls_is_verified(connect, enter, tmp_path):
    ca_file, certificate = servers.certificates(tmp_path)
    port = enter(servers.rclone_webdav(tmp_path, "--cert", certificate, "--key", certificate))
    url = f"https://me@127.0.0.1:{port}"
    assert "ca.pem" in paths(connect(WebDav, url, ca_file=ca_file))
    with pytest.raises(ConfigError, match=r"not trusted.*sources\.far\.ca_file"):
        paths(connect(WebDav, url))
    with pytest.raises(ConfigError, match=r"Cannot load.*sources\.far\.ca_file"):
        paths(connect(WebDav, url, ca_file=str(tmp_path / "missing.pem")))


def test_a_login_over_plain_http_is_refused_beyond_loopback(connect, share, monkeypatch):
    monkeypatch.setattr(remote, "is_loopback", lambda host: False)
    with pytest.raises(ConfigError, match="needs https://"):
        connect(WebDav, f"http://me@127.0.0.1:{share[1]}")


@pytest.mark.parametrize("password", ["hunter2", "hunter2/x", "hunter2#", "hunter2?", "[hunter2]"])
@pytest.mark.parametrize(("kind", "scheme"), [(WebDav, "https"), (Imap, "imaps")])
def test_a_password_in_the_url_is_refused_unquoted(connect, kind, scheme, password):
    with pytest.raises(ConfigError, match="password") as error:
        connect(kind, f"{scheme}://me:{password}@127.0.0.1/")
    assert "hunter2" not in str(error.value)


def test_hrefs_may_be_absolute_relative_or_barely_encoded(scripted):
    root = "/remote.php/dav/files/me@example.org/My Files"

    def answer(request):
        if not request.path.endswith("/"):
            return 301, {"Location": request.path + "/"}, b""
        hrefs = [f"http://{request.headers['Host']}{request.path}a%20b", "c%25", f"{root}/d #é"]
        return multistatus(entry(f"{root}/", FOLDER), *map(entry, hrefs))

    source = scripted(answer, root)
    assert [(f.path, f.size, f.modified) for f in source.listing()] == [
        (name, 5, 1e9) for name in ("a b", "c%", "d #é")
    ]


def test_a_listing_in_pages_is_complete(scripted):
    def answer(request):
        if request.path == "/dav/?mk=%2Fa":
            return multistatus(entry("/dav/b"))
        link = f'<http://{request.headers["Host"]}/dav?mk=%2Fa>; rel="next"'
        return 207, {"Link": link}, multistatus(entry("/dav/", FOLDER), entry("/dav/a"))[2]

    assert paths(scripted(answer)) == ["a", "b"]


@pytest.mark.parametrize("status", [403, 500, 503])
def test_an_unreadable_folder_costs_only_itself(scripted, status):
    top = multistatus(entry("/dav/", FOLDER), entry("/dav/a"), entry("/dav/closed/", FOLDER))
    file, skipped = scripted(lambda request: (status, {}, b"") if "closed" in request.path else top).listing()
    assert isinstance(file, File)
    assert isinstance(skipped, Skipped) and skipped.temporary and skipped.path == "closed"


@pytest.mark.parametrize(
    "answer",
    [
        (200, {}, b"<html>Log in</html>"),
        (207, {}, multistatus(entry("/dav/a"))[2][:-5]),
        (302, {"Location": "/dav/"}, b""),
        multistatus(),
        multistatus(entry("/elsewhere/a")),
        multistatus(entry("/dav/&e;"), prolog='<!DOCTYPE d [<!ENTITY e "a">]>'),
        multistatus("<d:response><d:href>/dav/</d:href><d:status>HTTP/1.1 507 Cut</d:status></d:response>"),
        (207, {"Link": '</dav/?page=2>; rel="next"'}, multistatus(entry("/dav/a"))[2]),
    ],
    ids=["web page", "cut off", "loop", "empty", "other folder", "entity", "truncated", "endless pages"],
)
def test_an_unusable_answer_is_not_an_empty_folder(scripted, answer):
    with pytest.raises(Unavailable):
        paths(scripted(lambda request: answer))


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed_unless_it_is_long(scripted, monkeypatch, status):
    answers = [(status, {"Retry-After": 7}, b""), (200, {}, b"hello"), (status, {"Retry-After": 3600}, b"")]
    source, pauses = scripted(lambda request: answers.pop(0)), []
    monkeypatch.setattr(source._account.closed, "wait", pauses.append)
    assert source.read("a") == b"hello"
    with pytest.raises(Unavailable, match=str(status)):
        source.read("a")
    assert pauses == [7]


def test_no_secret_follows_a_redirect_to_another_server(scripted, enter, caplog):
    seen = []
    other = enter(servers.scripted_http(lambda request: seen.append(request.headers) or (200, {}, b"hello")))
    redirect = 302, {"Location": f"{other}/a?signature=s3cret", "Set-Cookie": "session=s3cret"}, b""
    source = scripted(lambda request: redirect)
    with caplog.at_level(logging.DEBUG):
        assert source.read("a") == b"hello"
        with pytest.raises(Unavailable, match=f"redirects to {other}. If"):
            paths(source)
    assert [(headers["Authorization"], headers["Cookie"]) for headers in seen] == [(None, None)]
    assert "s3cret" not in caplog.text


def test_a_rotated_token_is_picked_up(scripted, monkeypatch):
    def answer(request):
        return (200 if request.headers["Authorization"] == f"Bearer {token}" else 401), {}, b"hello"

    source = scripted(answer, token=PASSWORD_REFERENCE)
    for token in ("first", "second"):
        monkeypatch.setenv(PASSWORD_VARIABLE, token)
        assert source.read("a") == b"hello"
    token = "third"
    with pytest.raises(ConfigError, match=r"sources\.far\.token"):
        source.read("a")
