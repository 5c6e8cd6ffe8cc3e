"""Calls one operation, and ends as abruptly as after `kill -9` before its Nth call that changes the vault."""

import os
import sys

import pkb

vault, calls_left, operation, *given = sys.argv[1], int(sys.argv[2]), *sys.argv[3:]


def count(event, arguments):
    global calls_left
    changes = event in ("os.link", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")
    if changes and vault in str(arguments[0]) and not (calls_left := calls_left - 1):
        os.kill(os.getpid(), 9)


with pkb.KnowledgeBase.open(vault, watch=False) as kb:
    sys.addaudithook(count)
    getattr(kb, operation)(*given)
