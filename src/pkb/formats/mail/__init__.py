"""Parses mail messages, and the files that hold them.

Read `message.py` first. It splits a message into parts with `mime.py`, and has `body.py` make one text and a list of
attachments of them. The other formats (`mbox.py`, `emlx.py`, `msg.py` and `winmail.py`) each turn their bytes into an
ordinary message, and pass that to `message.read`.
"""
