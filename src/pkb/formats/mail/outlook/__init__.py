"""Outlook's messages, which are sets of MAPI properties: in a `.msg` file, or packed into `winmail.dat`."""
