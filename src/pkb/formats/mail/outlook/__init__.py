"""Decodes Outlook's messages, which are sets of MAPI properties: in a `.msg` file, or packed into `winmail.dat`.

Read `mapi.py` first. `storage.py` and `tnef.py` parse the two kinds of file into its `MapiMessage`, and `conversion.py`
writes that as an `.eml`. Both kinds also come attached to other mail, so `body.py` needs these decoders. That is why
they are not in `msg.py` and `winmail.py`, which import `body.py` themselves.
"""
