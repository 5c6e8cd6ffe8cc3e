"""With this folder on PYTHONPATH, Python meets what macOS does to a program that it keeps out of a folder.

While the file that PKB_TEST_REFUSALS names exists, each of its lines is such a folder. Its files can be seen by `stat`,
but not listed, opened or changed.
"""

import errno
import os
import sys

import pkb.macos

pkb.macos.is_macos = lambda: True
REFUSALS = os.environ["PKB_TEST_REFUSALS"]
EVENTS = {"open", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir"}


def refuse(event, arguments):
    if event not in EVENTS or not isinstance(arguments[0], str | os.PathLike):
        return
    path = os.fspath(arguments[0])
    if path.startswith(os.environ["HOME"]) and os.path.exists(REFUSALS):
        with open(REFUSALS) as folders:
            if any(f"{path}/".startswith(f"{folder}/") for folder in folders.read().splitlines()):
                raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), path)


sys.addaudithook(refuse)
