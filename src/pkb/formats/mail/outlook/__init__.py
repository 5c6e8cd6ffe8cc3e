"""Outlook's messages, which are sets of MAPI properties: in a `.msg` file, or packed into `winmail.dat`.

Both also come attached to other mail. So their decoders lie here, below `body.py`, and not in the files of their
formats, which lie above it.
"""
