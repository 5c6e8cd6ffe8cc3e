"""What a person does in the browser's page, and what they look at. `app` is the frame that a host's `show` gives."""

import subprocess

import hosts


def pkb_in(notes, *arguments):
    command = [*hosts.PKB, *arguments, "--folder", notes]
    subprocess.run(command, env=hosts.settings_in(notes.parent / "home"), check=True, capture_output=True)


def search(app, query):
    app.get_by_role("combobox", name="Search").fill(query)


def title(app):
    return app.locator("article > header h1")


def results(app):
    return app.get_by_role("listbox").get_by_role("option")


def go_back(app):
    if app.parent_frame:
        app.get_by_label("Back", exact=True).click()
    else:
        app.evaluate("history.back()")


def scroll_top(app, selector="#view"):
    return app.locator(selector).evaluate("pane => Math.round(pane.scrollTop)")
