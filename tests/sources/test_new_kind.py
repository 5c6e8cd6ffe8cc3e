"""A new read-only kind of source takes one class and one row."""

from urllib.parse import quote

import pytest
from clients import call, connect, found, refusal

from pkb.cli.app import app
from pkb.sources.base import File, Source
from pkb.sources.opening import SOURCE_CLASSES

FILES = {"Recipes/Pie.md": b"# Pie\n\napple", "Shop.txt": b"apple", "Private/Diary.md": b"apple"}


class Shelf(Source):
    @property
    def location(self):
        return self.settings.url

    def listing(self, under=""):
        for path, data in FILES.items():
            if self.should_list(path, under):
                yield File(path, version="1", size=len(data), modified=1_600_000_000)

    def chunks(self, path):
        self.guards.check_readable(path)
        if path not in FILES:
            raise self.not_found(path)
        yield FILES[path]

    def url(self, path):
        return f"{self.location}/{quote(path)}"


@pytest.mark.anyio
async def test_it_is_added_searched_read_guarded_and_never_written(vault, monkeypatch):
    monkeypatch.setitem(SOURCE_CLASSES, "shelf", f"{__name__}:Shelf")
    app(["add", str(vault)], result_action="return_none")
    app(["add", "shelf:///home/kitchen", "--exclude", "Private/"], result_action="return_none")
    app(["sync", "--no-vectors"], result_action="return_none")
    async with connect(None) as client:
        assert sorted(await found(client, "apple")) == ["kitchen:Recipes/Pie.md", "kitchen:Shop.txt"]
        pie = await call(client, "fetch", id="kitchen:Recipes/Pie.md")
        assert (pie["text"], pie["url"]) == ("# Pie\n\napple", "shelf:///home/kitchen/Recipes/Pie.md")
        assert "`exclude`" in await refusal(client, "fetch", id="kitchen:Private/Diary.md")
        assert "read-only" in await refusal(client, "delete", id="kitchen:Recipes/Pie.md")
