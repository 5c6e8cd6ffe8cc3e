"""All that the page can ask for, under one name, so that a server can load it at the page's first call."""

from pkb.browser.reader.mail import thread_page
from pkb.browser.reader.originals import original_part
from pkb.browser.reader.pictures import picture
from pkb.browser.revision import revision
from pkb.browser.showing import Wanted as WantedText
from pkb.browser.showing import shown_exactly, shown_item, shown_part
from pkb.browser.sidebar.hits import filters_of, shown_hits
from pkb.browser.sidebar.tags import tags_in_use
from pkb.browser.sidebar.tree import Wanted as WantedRows
from pkb.browser.sidebar.tree import tree_rows
from pkb.browser.views.bases import shown_base
from pkb.browser.views.canvas import shown_canvas
from pkb.browser.views.history import obstacles, shown_history
from pkb.browser.views.neighbours import neighbours
from pkb.browser.views.problems import problems
from pkb.browser.views.tasks import open_tasks

__all__ = [
    "WantedRows",
    "WantedText",
    "filters_of",
    "neighbours",
    "obstacles",
    "open_tasks",
    "original_part",
    "picture",
    "problems",
    "revision",
    "shown_base",
    "shown_canvas",
    "shown_exactly",
    "shown_history",
    "shown_hits",
    "shown_item",
    "shown_part",
    "tags_in_use",
    "thread_page",
    "tree_rows",
]
