"""How quickly the browser's page answers on a large base: `python bench/browser.py FOLDER`, such as win32-docs.

It indexes FOLDER into PKB_HOME, or into a scratch folder, and drives `pkb ui` in headless Chromium. FOLDER is only
read: the note that changes is in a second source.
"""

import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from peers import report
from playwright.sync_api import Page

from pkb.browser.assembly import page_html

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import hosts

QUERIES = 30
EDITS = 20
KEYSTROKE_MS = 120
FRAME_MS = 1000 / 60

# From the last key to the end of the first frame that shows the results for the whole text.
WATCH_RESULTS = """() => {
  const [input, results] = ["query", "results"].map((id) => document.getElementById(id));
  let pressed;
  input.addEventListener("keydown", (event) => (pressed = event.timeStamp));
  window.painted = new Map();
  new MutationObserver(() => {
    const [text, since] = [input.value, pressed];
    if (results.dataset.query?.startsWith(text))
      requestAnimationFrame(() => setTimeout(() => painted.set(text, performance.now() - since)));
  }).observe(results, { attributeFilter: ["data-query"] });
}"""

# 100 pixels a frame is a hard flick. The folder loads while it scrolls.
SCROLL = """async (rows) => {
  const [tree, frames] = [document.getElementById("tree"), []];
  const deadline = performance.now() + 120_000;
  for (let last = await new Promise(requestAnimationFrame); tree.scrollTop < rows * 28 && last < deadline; ) {
    tree.scrollTop += 100;
    frames.push(-last + (last = await new Promise(requestAnimationFrame)));
  }
  return { frames, rows: Math.round(tree.scrollTop / 28) };
}"""

SHOWS_EVERYWHERE = (
    """(text) => ["view", "results"].every((id) => document.getElementById(id).textContent.includes(text))"""
)


def typing(page: Page, notes: list[Path]) -> None:
    names = [" ".join(re.findall(r"\b[a-z]{3,14}\b", note.stem.lower())[:3]) for note in notes]
    queries = random.Random(7).sample(sorted({name for name in names if name}), QUERIES)
    page.evaluate(WATCH_RESULTS)
    delays = []
    for query in queries:
        page.fill("#query", "")
        page.locator("#query").press_sequentially(query, delay=KEYSTROKE_MS)
        page.wait_for_function("(query) => painted.has(query)", arg=query)
        delays.append(page.evaluate("(query) => painted.get(query)", query))
    report("Last keystroke to painted results", spread(delays), "median 100 ms", statistics.median(delays) <= 100)


def scrolling(page: Page, folder: Path, entries: int) -> None:
    page.fill("#query", "")
    for depth, name in enumerate(folder.parts, 1):
        row = page.locator(f"[aria-level='{depth}'][aria-expanded]").filter(has=page.get_by_text(name, exact=True))
        page.wait_for_selector(f"[aria-level='{depth}']:not(.rest)")
        while not row.count():
            page.evaluate(
                "() => (document.getElementById('tree').scrollTop += 400, new Promise(requestAnimationFrame))"
            )
        row.click()
    frames, rows = page.evaluate(SCROLL, max(entries - 30, 1)).values()
    late = sum(frame > 1.5 * FRAME_MS for frame in frames)
    smooth = round(statistics.median(frames)) <= round(FRAME_MS)
    report(f"Frames while scrolling {rows:,} rows of {folder}", spread(frames), f"median {FRAME_MS:.0f} ms", smooth)
    print(f"Late frames: {late} of {len(frames):,}")


def following(page: Page, note: Path) -> None:
    page.fill("#query", note.stem)
    page.locator(".result", has_text=note.stem).first.click()
    pauses = random.Random(7)
    delays = []
    for number in range(EDITS):
        page.wait_for_timeout(pauses.uniform(1000, 2000))
        note.write_text(f"Edit number {number} of the note.")
        saved = time.perf_counter()
        page.wait_for_function(SHOWS_EVERYWHERE, arg=f"Edit number {number} of")
        delays.append(1000 * (time.perf_counter() - saved))
    report("A save on disk to the open note and its hit", spread(delays), "worst 2,000 ms", max(delays) <= 2000)


def spread(milliseconds: list[float]) -> str:
    p95 = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return f"median {statistics.median(milliseconds):.0f} ms, p95 {p95:.0f} ms, worst {max(milliseconds):.0f} ms"


def main(base: Path, home: Path) -> None:
    changing = home / "changing" / "Zibaldone.md"
    changing.parent.mkdir(parents=True, exist_ok=True)
    changing.write_text("It begins empty.")
    second = ["--folder", str(changing.parent)]
    subprocess.run([*hosts.PKB, "sync", "--folder", base, *second], env=hosts.settings_in(home), check=True)
    notes = sorted(base.rglob("*.md"))
    [(largest, entries)] = Counter(note.parent.relative_to(base) for note in notes).most_common(1)
    with hosts.tab(base, home, "--read-only", *second) as tab, hosts.chromium() as browser:
        tab.show(page := browser.new_page(viewport={"width": 1200, "height": 800}))
        page.wait_for_selector(".dot:not([data-state=busy])", timeout=120_000)
        print(f"{len(notes):,} notes, search by meaning off")
        size = len(page_html().encode())
        report("The page", f"{size / 1000:.0f} KB", "under 150 KB", size < 150_000)
        typing(page, notes)
        scrolling(page, largest, entries)
        following(page, changing)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(os.environ.get("PKB_HOME", scratch)))
