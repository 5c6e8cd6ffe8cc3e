"""What the S3 store promises beyond the contract. Every client here has a loopback endpoint and keys."""

import hashlib
from contextlib import contextmanager

import pytest
import servers

from pkb.errors import ConfigError, Conflict, Forbidden, InvalidInput, Unavailable
from pkb.sources.base import content_version
from pkb.sources.s3.source import S3

SOME_DATE = "Mon, 02 Mar 2026 10:00:00 GMT"


@pytest.fixture
def bucket(connect, s3):
    settings = s3.new_prefix()
    return lambda **changes: connect(S3, **settings | changes)


@pytest.fixture
def proxy(s3, enter):
    return enter(servers.Proxy(s3.port))


@pytest.fixture
def behind_proxy(bucket, proxy):
    store = bucket(endpoint=f"http://127.0.0.1:{proxy.port}")
    store.write("a.md", b"old", None)
    return store


def paths(store):
    return sorted(file.path for file in store.listing())


def key_of(store, path):
    return store.url(path).removeprefix("s3://team/")


@contextmanager
def careless_service(obeys):
    """An S3 service that heeds only the condition `obeys`. Gives its address and its objects."""
    objects = {"/team/a.md": b"theirs"}

    def headers(path):
        return {"ETag": f'"{content_version(objects.get(path, b""))}"', "Last-Modified": SOME_DATE}

    def answer(request):
        path, condition = request.path, request.headers.get(obeys)
        if request.command == "GET":
            return 200, headers(path), objects[path]
        if request.command == "DELETE":
            del objects[path]
            return 204, {}, b""
        if condition and path in objects and condition != headers(path)["ETag"]:
            return 412, {}, b""
        objects[path] = request.body
        return 200, headers(path), b""

    with servers.scripted_http(answer) as endpoint:
        yield endpoint, objects


def refusal(status, code):
    return status, {}, f"<Error><Code>{code}</Code></Error>".encode()


def test_a_request_that_aws_gave_up_waiting_for_is_repeated(connect):
    answers = iter([refusal(400, "RequestTimeout"), (200, {"ETag": '"1"', "Last-Modified": SOME_DATE}, b"text")])
    with servers.scripted_http(lambda request: next(answers)) as endpoint:
        assert connect(S3, "s3://team", endpoint=endpoint, user="pkb").read("a.md") == b"text"


def test_a_wrong_clock_is_not_blamed_on_the_key(connect):
    with (
        servers.scripted_http(lambda request: refusal(403, "RequestTimeTooSkewed")) as endpoint,
        pytest.raises(Unavailable, match="clock"),
    ):
        connect(S3, "s3://team", endpoint=endpoint, user="pkb").read("a.md")


@pytest.mark.parametrize("obeys", ["nothing", "If-Match", "If-None-Match"])
def test_a_service_that_ignores_a_condition_is_only_read(connect, obeys):
    with careless_service(obeys) as (endpoint, objects):
        store = connect(S3, "s3://team", endpoint=endpoint, user="pkb")
        with pytest.raises(Forbidden, match="ignores write conditions"):
            store.write("a.md", b"ours", content_version(b"theirs"))
        with pytest.raises(Forbidden, match="ignores write conditions"):
            store.delete("a.md", content_version(b"theirs"))
        assert store.read("a.md") == b"theirs"
        assert objects == {"/team/a.md": b"theirs"}


def test_writing_leaves_nothing_of_pkbs_own_in_the_bucket(bucket, s3):
    store = bucket()
    store.write("a.md", b"a", None)
    assert [meta["path"] for meta in s3.client().list(key_of(store, "")).collect()] == [key_of(store, "a.md")]


def test_a_file_that_another_program_put_there_keeps_its_headers(bucket, s3):
    store = bucket()
    s3.client().put(key_of(store, "a.md"), b"old", attributes={"Content-Type": "text/x-mine", "author": "ada"})
    store.write("a.md", b"new", content_version(b"old"))
    attributes = s3.client().get(key_of(store, "a.md")).attributes
    assert (attributes["Content-Type"], attributes["author"]) == ("text/x-mine", "ada")


@pytest.mark.parametrize("action", ["write", "delete"])
def test_a_change_between_the_check_and_the_request_survives(bucket, s3, monkeypatch, action):
    store = bucket()
    store.write("a.md", b"old", None)
    check = store._require_version

    def check_and_be_overtaken(*arguments):
        found = check(*arguments)
        s3.client().put(key_of(store, "a.md"), b"theirs")
        return found

    monkeypatch.setattr(store, "_require_version", check_and_be_overtaken)
    with pytest.raises(Conflict):
        getattr(store, action)("a.md", *([b"ours"] if action == "write" else []), content_version(b"old"))
    assert store.read("a.md") == b"theirs"


def test_a_write_whose_answer_is_lost_does_not_conflict_with_itself(behind_proxy, proxy):
    proxy.drop(at=hashlib.md5(b"new").hexdigest().encode(), times=1)
    behind_proxy.write("a.md", b"new", content_version(b"old"))
    assert proxy.struck.is_set()
    assert behind_proxy.read("a.md") == b"new"


def test_an_outage_is_a_clear_error_and_ends_by_itself(behind_proxy, proxy):
    proxy.drop()
    with pytest.raises(Unavailable, match="Cannot reach the bucket team"):
        behind_proxy.write("a.md", b"during", content_version(b"old"))
    with pytest.raises(Unavailable):
        paths(behind_proxy)
    proxy.heal()
    behind_proxy.write("a.md", b"after", content_version(b"old"))
    assert behind_proxy.read("a.md") == b"after"


def test_a_key_that_may_only_read_says_so_on_writing(bucket):
    bucket().write("a.md", b"a", None)
    reader = bucket(user="reader")
    with pytest.raises(Forbidden, match="may write"):
        reader.write("b.md", b"b", None)
    assert paths(reader) == ["a.md"]


def test_a_wrong_key_names_the_settings(bucket):
    with pytest.raises(ConfigError, match=r"sources\.far\.user"):
        paths(bucket(user="nobody"))


@pytest.mark.parametrize("path", ["a\\b.md", "a\nb.md", "é" * 600])
def test_a_name_that_no_key_can_hold_is_refused(bucket, path):
    with pytest.raises(InvalidInput, match="S3 key"):
        bucket().write(path, b"a", None)
