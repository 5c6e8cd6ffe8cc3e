"""Turns a query into ranked items and their snippets. Read `ranking.py` first, which shows the stages.

1. `query.py` parses the query into words, which rank, and conditions, which every result must meet.
2. `scope.py` makes one tantivy query of the conditions. `filters.py` has the table of filters.
3. `keywords.py` ranks by BM25, and `fusion.py` adds similarity in meaning.
4. `search.py` hands out the items in their order, and `snippets/` finds what to show of each.
"""
