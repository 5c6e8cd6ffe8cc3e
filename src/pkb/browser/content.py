"""Exports every function that the page's tools call, so that the server can import them at the first such call."""

from pkb.browser.reader.mail import thread_page
from pkb.browser.reader.originals import original_part
from pkb.browser.reader.pictures import picture
from pkb.browser.revision import revision
from pkb.browser.showing import WantedText, shown_item, shown_item_by_id, shown_part
from pkb.browser.sidebar.hits import menu_conditions, shown_hits
from pkb.browser.sidebar.tags import tags_in_use
from pkb.browser.sidebar.tree import WantedRows, tree_rows
from pkb.browser.views.bases import shown_base
from pkb.browser.views.canvas import shown_canvas
from pkb.browser.views.history import obstacles, shown_history
from pkb.browser.views.neighbours import neighbours
from pkb.browser.views.problems import problems
from pkb.browser.views.tasks import open_tasks

__all__ = [
    "WantedRows",
    "WantedText",
    "menu_conditions",
    "neighbours",
    "obstacles",
    "open_tasks",
    "original_part",
    "picture",
    "problems",
    "revision",
    "shown_base",
    "shown_canvas",
    "shown_history",
    "shown_hits",
    "shown_item",
    "shown_item_by_id",
    "shown_part",
    "tags_in_use",
    "thread_page",
    "tree_rows",
]
