"""Reads documents as Markdown: every kind of file but notes, mail and pictures.

Each format is a module with a `read` function, and most have a `has_signature`. `../table.py` lists them. Start with
`web_page.py`, the shortest. The other modules are what the formats are built from:

- `office_formats/` for `office.py`
- `content_lines.py` for calendars and contacts
- `json_array.py` and `conversations.py` for exported chats
- `outline.py` for every format that writes sections of its own
"""
