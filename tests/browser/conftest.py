"""Chromium, and both hosts of the page. A module gives its files as the module-scoped fixture `notes`."""

import hosts
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with hosts.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def chat(notes):
    with hosts.chat(notes, notes.parent / "home") as chat:
        yield chat


@pytest.fixture(scope="module")
def tab(notes):
    with hosts.tab(notes, notes.parent / "home") as tab:
        yield tab


@pytest.fixture(params=["chat", "tab"])
def host(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1200, "height": 700}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.stack))
        yield page
        assert not errors
