"""From the index to results: one function for each operation. Each takes the index, and reads a snapshot of it."""

from pkb.reading.archive import Wanted, find_documents, recent_documents
from pkb.reading.browsing import browse, complete
from pkb.reading.downloads import describe_document, download_document, file_bytes
from pkb.reading.fetching import fetch, whole
from pkb.reading.links import link_resolver, links_of
from pkb.reading.naming import id_called
from pkb.reading.searching import matches, search
from pkb.reading.statuses import progress, status, vector_progress
from pkb.reading.threads import get_message

__all__ = [
    "Wanted",
    "browse",
    "complete",
    "describe_document",
    "download_document",
    "fetch",
    "file_bytes",
    "find_documents",
    "get_message",
    "id_called",
    "link_resolver",
    "links_of",
    "matches",
    "progress",
    "recent_documents",
    "search",
    "status",
    "vector_progress",
    "whole",
]
