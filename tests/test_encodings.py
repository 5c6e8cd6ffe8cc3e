"""The command line through pipes, where the system's own encoding lacks most characters."""

import os
import subprocess
import sys

import pytest
from clients import PKB, fill

pytestmark = pytest.mark.wine

NOTE = "Łódź → Köln\r\n"
# On Windows a pipe has the code page anyway.
ASCII_LOCALE = {} if sys.platform == "win32" else {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def piped(vault):
    fill(vault, {"→.md": NOTE})

    def run(*arguments, input=b"", env=ASCII_LOCALE):
        command = [*PKB, *arguments, "--folder", vault]
        return subprocess.run(command, input=input, capture_output=True, env=os.environ | env)

    return run


def test_a_note_is_printed_byte_for_byte(piped):
    assert piped("show", "→", env={"PYTHONIOENCODING": "cp1252"}).stdout == NOTE.encode()


def test_arguments_file_names_and_the_answers_of_workers_keep_their_characters(piped):
    assert piped("grep", "ź →").stdout.decode() == "→.md:1:Łódź → Köln\n"


def test_a_script_is_read_as_utf_8_and_so_is_its_error_written(piped):
    failed = piped("run", "-", input="raise ValueError('Łódź →'[::-1])".encode("utf-8-sig"))
    assert "ValueError: → źdóŁ" in failed.stderr.decode()


def test_a_secret_in_another_encoding_is_refused():
    refused = subprocess.run([*PKB, "secret", "set", "mail"], input="Köln".encode("cp1252"), capture_output=True)
    assert refused.stderr.startswith(b"pkb: The secret is not UTF-8")


def test_a_reader_that_leaves_early_is_no_error(vault):
    command = [*PKB, "show", "a", "--folder", fill(vault, {"a.md": "text"})]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
