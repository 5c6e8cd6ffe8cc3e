import json
import socket
import threading

import pytest
from servers import scripted_http

from pkb.config import Endpoint
from pkb.summaries.subject import SummaryInput
from pkb.summaries.summarize import prompts_for, summarize

TEXT = "The roof leaks."
KEY = "sk-very-secret"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", KEY)


def completion(text):
    return 200, {}, json.dumps({"choices": [{"message": {"content": text}}]}).encode()


def note(text):
    return SummaryInput("Roof.md", "Roof", text, "note", "markdown")


def ask(url, text=TEXT, **settings):
    return summarize(note(text), Endpoint(**{"url": url, "model": "tiny", "api_key": "env://MODEL_KEY"} | settings))


def notice_of(result):
    assert (result.method, result.summary) == ("extractive", TEXT) and KEY not in result.notice
    return result.notice


def test_the_configured_model_is_asked_with_the_key_and_its_thinking_is_left_out():
    seen = []
    with scripted_http(lambda request: seen.append(request) or completion("<think>Hm.</think>\nIt leaks.")) as url:
        assert ask(f"{url}/v1/").as_json() == {"summary": "It leaks.", "method": "endpoint"}
    [request] = seen
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    question = json.loads(request.body)
    assert (question["model"], question["messages"][0]["content"]) == ("tiny", *prompts_for(note(TEXT)))


def test_a_long_item_is_summarized_in_parts_and_then_merged():
    prompts = []

    def answer(request):
        prompts.append(json.loads(request.body)["messages"][0]["content"])
        return completion(f"Answer {len(prompts)}.")

    with scripted_http(answer) as url:
        assert ask(url, "The roof leaks.\n\n" * 1500, api_key=None).summary == "Answer 4."
    assert all(f"Answer {number}." in prompts[3] for number in (1, 2, 3))


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((401, {}, f"Bad key {KEY}".encode()), "summarizer.api_key"),
        ((404, {}, b""), "summarizer.model"),
        ((500, {}, b""), "500"),
        ((200, {}, b"<html>"), "not a chat completion"),
        ((200, {}, b'{"choices": []}'), "not a chat completion"),
        ((200, {"Content-Length": 99}, b"{"), "connection"),
        (completion(7), "not a chat completion"),
        (completion(None), "empty"),
        (completion("<think>Cut off"), "empty"),
        (completion("x" * 2**20), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failing_endpoint_gives_an_extract_and_says_why(answer, reason):
    with scripted_http(lambda request: answer) as url:
        assert reason in notice_of(ask(url))


def test_a_redirect_is_not_followed():
    seen = []
    with (
        scripted_http(lambda request: seen.append(request) or completion("Elsewhere.")) as elsewhere,
        scripted_http(lambda request: (307, {"Location": elsewhere}, b"")) as url,
    ):
        assert "Redirects are not followed" in notice_of(ask(url))
    assert seen == []


def test_a_model_on_this_machine_is_not_asked_through_a_proxy(monkeypatch):
    with (
        scripted_http(lambda request: completion("Proxy.")) as proxy,
        scripted_http(lambda _: completion("Own.")) as url,
    ):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert ask(url).summary == "Own."


def test_a_stalled_endpoint_runs_out_of_time():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "summarizer.seconds" in notice_of(ask(f"http://127.0.0.1:{silent.getsockname()[1]}", seconds=0.2))


def test_an_endpoint_that_keeps_the_connection_alive_runs_out_of_time_too():
    answered = threading.Event()

    def think_on(request):
        while not answered.wait(0.02):
            request.wfile.write(b"HTTP/1.1 102 Processing\r\n\r\n")
        return completion("Too late.")

    with scripted_http(think_on) as url:
        summary = ask(url, seconds=0.2)
        answered.set()
    assert "summarizer.seconds" in notice_of(summary)


def test_an_endpoint_that_is_not_running_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Check that it is running" in notice_of(ask(f"http://127.0.0.1:{closed.getsockname()[1]}"))


@pytest.mark.parametrize("settings", [{"api_key": KEY}, {"api_key": "env://UNSET_KEY"}, {"url": "no address"}])
def test_a_wrong_setting_is_named_and_nothing_is_sent(settings):
    seen = []
    with scripted_http(seen.append) as url:
        assert f"`summarizer.{next(iter(settings))}`" in notice_of(ask(**{"url": url} | settings))
    assert seen == []
