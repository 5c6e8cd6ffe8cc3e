"""Finds the best passages of one item for a query, and cuts them out as snippets.

Read the files in the order in which they work: `term_finder.py` finds the query's terms in the text, `matches.py`
scores each match, `picking.py` chooses the matches to show, `cutting.py` takes whole sentences around each, and
`rendering.py` removes their markup.
"""
