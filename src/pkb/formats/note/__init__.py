"""Parses Markdown notes as Obsidian does, with the additions of Dataview, Tasks, Excalidraw and Logseq.

Read `note.py` first: its `Note` draws on most of the other modules. Nearly everything that is found keeps its offsets
in the text, so that an edit can change it and leave all other bytes alone.
"""
