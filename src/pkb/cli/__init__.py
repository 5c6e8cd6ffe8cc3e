"""The `pkb` command line.

Read `app.py` first: it lists the commands, and imports each one's module only when it is run. A command is a function
whose signature gives its options, and whose docstring is its help.
"""
