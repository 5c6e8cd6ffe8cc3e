"""Reads photos, scans and screenshots, and prepares them for OCR and for viewing.

Start with `picture.py`, which is the format: it decides which pages may hold text. The OCR itself runs later, in
`index/ingest/ocr.py`, on what `cleaning.py` makes of those pages.
"""
