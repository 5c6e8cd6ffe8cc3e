"""Times the indexing of documents and mail: `python bench/archive.py path/to/data [PART...]`.

The data folder holds `documents/` and `mail/`. `mail` needs notmuch, and `refresh` needs dovecot and rclone.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import anyio
import psutil
from mcp import Client
from peers import PKB, Pkb, megabytes, milliseconds, report, run_measured
from serving import settled

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

SYNC = [*PKB, "sync", "--no-vectors"]
# The libraries that pkb uses, and nothing else. They have no reader for HTML, so the standard one stands in.
BARE_EXTRACTION = """
import contextlib, html.parser, pathlib, sys, anydoc, pypdfium2
for path in pathlib.Path(sys.argv[1]).iterdir():
    with contextlib.suppress(pypdfium2.PdfiumError):
        if path.suffix == ".pdf":
            [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
        elif path.suffix == ".html":
            html.parser.HTMLParser().feed(path.read_text("utf-8"))
        else:
            anydoc.to_markdown_bytes(path.read_bytes(), ocr="reject")
"""
REPLACED_HEADERS = re.compile(rb"(?im)^(?:message-id|in-reply-to|references|date):.*\n(?:[ \t].*\n)*")


def run(command, **environment):
    return run_measured(command, os.environ | environment)


def sync(folder, **environment):
    return run([*SYNC, "--folder", folder], PKB_HOME=f"{folder}-home", PKB_SEMANTIC="false", **environment)


def documents(options, scratch):
    """Each copy gets an ending of its own, or pkb would extract only the first."""
    (folder := scratch / "documents").mkdir()
    for entry in json.loads((options.data / "documents/manifest.json").read_bytes()):
        original = (options.data / "documents" / entry["file"]).read_bytes()
        for copy in range(options.copies):
            (folder / f"{copy}-{entry['file']}").write_bytes(original + b"\n" * copy)
    bare = run([sys.executable, "-c", BARE_EXTRACTION, folder])
    indexed = sync(folder, PATH="")  # Without Tesseract: bare extraction does no OCR either.
    print(f"{indexed.output}\nbare extraction: {bare}; pkb: {indexed}")
    ratio = indexed.seconds / bare.seconds
    report("Documents against bare extraction", f"{ratio:.2f}x", "at most 1.5x", ratio <= 1.5)


def generated_mail(data, count):
    """The real messages under new ids and dates, in threads. Each has a line of its own, so that no two are equal."""
    files = sorted(path for path in (data / "mail/notmuch-default").rglob("*") if path.is_file())
    originals = [path.read_bytes().partition(b"\n\n") for path in files]
    words = sorted({word for _, _, body in originals for word in re.findall(rb"[a-z]{3,12}", body)})
    chance, thread = random.Random(4), []
    for number in range(count):
        head, _, body = chance.choice(originals)
        id = f"<{chance.getrandbits(80):x}@bench.example>"
        thread = [*thread, id] if chance.random() < 0.6 else [id]
        date = format_datetime(datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=number))
        headers = f"Message-ID: {id}\nDate: {date}\n" + f"References: {' '.join(thread[:-1])}\n" * any(thread[:-1])
        own = b"Ticket %d: %b\n\n" % (number, b" ".join(chance.choices(words, k=12)))
        start = body.find(b"\n\n") + 2 if b"multipart/" in head else 0
        yield REPLACED_HEADERS.sub(b"", head + b"\n") + headers.encode() + b"\n" + body[:start] + own + body[start:]


def maildir(folder, messages):
    for part in ("cur", "new", "tmp"):
        (folder / part).mkdir(parents=True)
    for number, message in enumerate(messages):
        (folder / "cur" / f"{number}.bench:2,S").write_bytes(message)
    return folder


def mail(options, scratch):
    from samples import make_mbox

    count = options.messages
    tenth = sync(maildir(scratch / "tenth", generated_mail(options.data, count // 10)))
    whole = sync(folder := maildir(scratch / "whole", generated_mail(options.data, count)))
    print(f"{whole.output}\nfrom a Maildir: {whole}, {count / whole.seconds:,.0f} a second; a tenth of them: {tenth}")
    growth = whole.seconds / tenth.seconds / 10
    report("Time for each message, against a tenth", f"{growth:.2f}x", "at most 1x", growth <= 1)
    report("Peak memory", f"{whole.peak_mb:,.0f} MB", "under 1,024", whole.peak_mb < 1024)
    print(f"again, with nothing new: {sync(folder)}")
    (scratch / "mbox").mkdir()
    with (scratch / "mbox/Inbox").open("wb") as file:
        file.writelines(map(make_mbox, generated_mail(options.data, count)))
    boxed = sync(scratch / "mbox")
    print(f"from one mbox: {boxed}, peak memory {boxed.peak_mb:,.0f} MB")
    if not shutil.which("notmuch"):
        return print("notmuch is not installed, so there is nothing to compare with.")
    (config := scratch / "notmuch-config").write_text(f"[database]\npath={folder}\n")
    notmuch = run(["notmuch", "new", "--quiet"], NOTMUCH_CONFIG=str(config))
    print(f"notmuch new: {notmuch}, {count / notmuch.seconds:,.0f} a second")
    lead = notmuch.seconds / whole.seconds
    return report("Faster than notmuch by", f"{lead:.2f}x", "at least 1.5x", lead >= 1.5)


async def search_milliseconds(folder, queries):
    pkb = Pkb(folder, f"{folder}-home")
    async with Client(pkb.server) as client:
        await settled(pkb, client)
        await milliseconds(pkb, client, queries)
        median, p95 = await milliseconds(pkb, client, queries)
        return median, p95, sum(map(megabytes, psutil.Process().children()))


def scale(options, scratch):
    """Ten times the messages. Queries are three words of a subject, and so each has thousands of matches."""
    subjects = (re.search(rb"(?im)^subject:(.*)", message) for message in generated_mail(options.data, 200))
    queries = [b" ".join(re.findall(rb"[A-Za-z]{4,}", subject[1])[-3:]).decode() for subject in subjects if subject]
    runs = []
    # The few come before and after the many, since a machine's speed drifts over these minutes.
    for turn, count in enumerate((options.messages, 10 * options.messages, options.messages)):
        folder = maildir(scratch / str(turn), generated_mail(options.data, count))
        time.sleep(2)  # A file as fresh as the clock's tick is read twice.
        indexed = sync(folder)
        median, p95, memory = anyio.run(search_milliseconds, folder, queries)
        print(f"{count:,} messages: {indexed}, peak {indexed.peak_mb:,.0f} MB")
        print(f"search {median:.1f} ms, p95 {p95:.1f} ms, in a server of {memory:,.0f} MB", flush=True)
        runs.append((indexed.seconds, median, max(indexed.peak_mb, memory)))
    before, (many_seconds, many_ms, peak), after = runs
    few_seconds, few_ms, _ = map(statistics.mean, zip(before, after, strict=True))
    growth = many_seconds / few_seconds
    report("Indexing ten times the messages", f"{growth:.1f}x", "at most 12x", growth <= 12)
    report("Searching them", f"{many_ms / few_ms:.1f}x", "at most 3x", many_ms <= 3 * few_ms)
    report("Peak memory", f"{peak:,.0f} MB", "under 1,024", peak < 1024)


def refresh(options, scratch):
    import servers

    shared = shutil.copytree(options.data / "documents", scratch / "shared")
    with servers.dovecot() as dovecot, servers.rclone_webdav(shared) as port:
        (mailbox := dovecot.new_mailbox()).add("INBOX", *generated_mail(options.data, options.messages // 50))
        with servers.Proxy(dovecot.port) as imap, servers.Proxy(port) as webdav:
            for name, proxy, url in (
                ("IMAP", imap, mailbox.url(imap.port)),
                ("WebDAV", webdav, f"http://me@127.0.0.1:{webdav.port}"),
            ):
                (home := scratch / name).mkdir()
                (home / "config.toml").write_text(f'[sources.far]\nurl = "{url}"\npassword = "env://PASSWORD"\n')
                environment = {"PKB_HOME": str(home), "PKB_SEMANTIC": "false", "PASSWORD": servers.PASSWORD, "PATH": ""}
                first = run(SYNC, **environment)
                proxy.sent.clear()
                again = run(SYNC, **environment)
                downloads = len(re.findall(rb"BODY\.PEEK|GET /", proxy.sent))
                print(f"{name}: {first.output}\nfirst sync: {first}; with nothing new: {again}")
                report("Requests for content in that refresh", downloads, 0, not downloads)


def gmail(options, scratch):
    """Against the scripted server, which counts. Each message is in the inbox, in All Mail and under one more label."""
    from mail_providers import provider

    count = options.messages // 5
    with provider("gmail") as server:
        for number, message in enumerate(generated_mail(options.data, count)):
            received = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
            server.add(message, "INBOX", f"Label {number % 10}", received=received, flags=["seen"])
        size = sum(len(message.data) for message in server.folders["INBOX"].messages.values())
        print(f"{count:,} messages of {size / 1e6:.1f} MB")
        (scratch / "config.toml").write_text(f'[sources.far]\nurl = "{server.url}"\npassword = "env://PASSWORD"\n')

        def counted(what):
            server.forget()
            synced = run(SYNC, PKB_HOME=str(scratch), PKB_SEMANTIC="false", PASSWORD="any", PATH="")
            asked = f"{len(server.commands):,} commands, {server.count('SIZE'):,} of them for sizes"
            print(f"{what}: {len(server.downloads):,} downloads, {asked}, {server.bytes_sent:,} bytes; {synced}")

        counted("First sync")
        counted("Again, in a new process")
        server.add(b"Subject: New\r\n\r\nOne more.", "INBOX")
        counted("With one new message")


def main():
    parts = {part.__name__: part for part in (documents, mail, scale, refresh, gmail)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--copies", type=int, default=20, help="of each document")
    parser.add_argument("--messages", type=int, default=50_000)
    options = parser.parse_args()
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options, Path(scratch))


if __name__ == "__main__":
    main()
