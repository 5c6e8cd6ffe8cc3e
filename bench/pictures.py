"""Measures how pictures are read: `python bench/pictures.py PHOTOS DOCUMENTS SCRATCH [--ocr]`.

PHOTOS holds photos without text, and DOCUMENTS holds PDFs. The pictures with text are drawn from them into SCRATCH,
once. It needs the DejaVu fonts, and Chromium for the screenshots.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from pkb.formats.documents.pdf.rendering import render_page
from pkb.formats.format import RawFile
from pkb.formats.pictures import picture
from pkb.index.ingest.ocr import Recognised, read_scanned_page

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from drawn import crumpled, font, lettering, photographed, purchases, receipt, shadowed

CAMERA = (3000, 4000)
FACES = ("DejaVuSansMono.ttf", "DejaVuSans.ttf", "DejaVuSerif.ttf", "DejaVuSansCondensed-Bold.ttf")
LINES = ("Gate code 4711", "No parking", "Call the roofer on Friday", "Wifi: heron-2026", "Platform 9", "EXIT")
EACH = 8


class Studio:
    """Draws one picture of each kind. All chance comes from the seed."""

    def __init__(self, seed, photos, documents):
        self.seed, self.chance, self.documents = seed, random.Random(seed), documents
        self.photo = Image.open(self.chance.choice(photos)).convert("RGB")
        self.face, self.line = self.chance.choice(FACES), self.chance.choice(LINES)
        self.paper = receipt(purchases(seed), ink=self.chance.randint(20, 110), face=self.face)

    def take(self, paper, **options):
        usual = {"angle": self.chance.uniform(-3, 3), "share": self.chance.uniform(0.5, 0.9), "size": CAMERA}
        return photographed(paper, self.photo, seed=self.seed, **usual | options)

    def receipt_flat(self):
        return self.take(self.paper)

    def receipt_skewed(self):
        return self.take(self.paper, angle=self.chance.uniform(-40, 40), tilt=self.chance.uniform(0, 0.1))

    def receipt_sideways(self):
        return self.take(self.paper, angle=self.chance.choice((90, 180, 270)) + self.chance.uniform(-6, 6))

    def receipt_dim(self):
        return self.take(self.paper, light=(self.chance.uniform(0.15, 0.3), self.chance.uniform(0.3, 1)))

    def receipt_crumpled(self):
        return self.take(crumpled(self.paper, self.seed), light=(1, 0.6))

    def receipt_small(self):
        return self.take(self.paper, share=self.chance.uniform(0.2, 0.35))

    def receipt_shadowed(self):
        return shadowed(self.take(self.paper), self.chance.uniform(0.25, 0.6))

    def page(self):
        data = self.chance.choice(self.documents).read_bytes()
        return self.take(render_page(data, 1, "L", lambda width, height: 3000 / height).image, light=(0.5, 0.9))

    def whiteboard(self):
        ink = self.chance.choice(("#c33", "#36b", "#4a6", "#444"))
        board = lettering("\n".join(self.chance.sample(LINES, 3)), 90, ink=ink, face="DejaVuSans-ExtraLight.ttf")
        return self.take(board, light=(0.9, 0.6), tilt=0.05)

    def slide(self):
        ink, ground = self.chance.sample(("#123", "#eee"), 2)
        return self.take(lettering("\n".join(self.chance.sample(LINES, 2)), 90, ink=ink, ground=ground), tilt=0.08)

    def sign(self):
        ink, ground = self.chance.choice((("white", "#14a"), ("black", "#fd2"), ("white", "#c22")))
        sign = lettering(self.line, 120, ink=ink, ground=ground, face=self.face)
        return self.take(sign, share=self.chance.uniform(0.15, 0.6), angle=self.chance.uniform(-12, 12))

    def caption(self):
        image = ImageOps.fit(self.photo, (1600, 1200))
        letters = font(self.chance.randint(36, 90), self.face)
        ImageDraw.Draw(image).text((100, 1000), self.line, "white", letters, stroke_width=2, stroke_fill="black")
        return image

    def line_of_text(self):
        line = lettering(self.line, self.chance.choice((11, 14, 20, 48, 200)), face=self.face)
        return self.chance.choice((line, ImageOps.expand(line, 500, "white")))

    def transparent(self):
        ink = self.chance.choice(("black", "white"))
        return lettering(self.line, self.chance.randint(14, 80), ink=ink, ground=(0, 0, 0, 0), mode="RGBA")

    def screenshot(self, path):
        colours = self.chance.choice(("color:#222;background:#fff", "color:#aaa;background:#1e1e1e"))
        rows = "".join(f"<tr><td>{name}<td align=right>{amount}" for name, amount in purchases(self.seed))
        page = path.with_suffix(".html")
        page.write_text(f"<body style='{colours}'><table style='{colours};font:13px sans-serif' width=400>{rows}")
        scale = f"--force-device-scale-factor={self.chance.choice((1, 2))}"
        command = ["chromium", "--headless", "--no-sandbox", "--window-size=1440,900", scale, f"--screenshot={path}"]
        subprocess.run([*command, page.as_uri()], check=True, capture_output=True)


KINDS = (
    *("receipt_flat", "receipt_skewed", "receipt_sideways", "receipt_dim", "receipt_crumpled", "receipt_small"),
    *("screenshot", "page", "whiteboard", "slide", "sign", "caption", "line_of_text", "transparent"),
    "receipt_shadowed",
)


def drawn(kind, seed, arguments):
    path = arguments.scratch.resolve() / f"{kind}-{seed}"
    if not path.exists():
        documents = [pdf for pdf in sorted(arguments.documents.glob("*.pdf")) if "password" not in pdf.name]
        studio = Studio(seed, sorted(arguments.photos.iterdir()), documents)
        if kind == "screenshot":
            studio.screenshot(path.with_suffix(".png"))
            path.with_suffix(".png").rename(path)
        else:
            image = getattr(studio, kind)()
            image.save(path, "jpeg" if image.size == CAMERA else "png", quality=90)
    return path.read_bytes()


def cpu_seconds():
    return time.process_time() + os.times().children_user + os.times().children_system


def timed(function, pictures):
    """The results, and the CPU seconds of each."""
    results, seconds = [], []
    for data in pictures:
        start = cpu_seconds()
        results.append(function(data))
        seconds.append(cpu_seconds() - start)
    return results, seconds


def is_passed_on(data):
    return bool(picture.read(RawFile("picture", data)).scanned)


def recognised(data):
    return read_scanned_page(data, 1, 60) if is_passed_on(data) else Recognised("")


def amounts(texts, seeds):
    """A row is right if its amount is on the line of its name. A wrong amount is unmarked and not on the receipt."""
    rows = right = totals = wrong = 0
    for text, seed in zip(texts, seeds, strict=True):
        bought = dict(purchases(seed))
        found = [name for name, amount in bought.items() if re.search(rf"{name}\D*{re.escape(amount)}\b", text)]
        rows, right, totals = rows + len(bought), right + len(found), totals + ("TOTAL" in found)
        wrong += len(set(re.findall(r"\d+\.\d++(?!\S*\(\?\))", text)) - set(bought.values()))
    return f"totals {totals}/{len(texts)}, rows {right}/{rows}, wrong amounts {wrong}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "documents", "scratch"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--ocr", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.scratch.mkdir(exist_ok=True)
    for number, kind in enumerate((*KINDS, "no text")):
        seeds = [arguments.seed * 1000 + number * EACH + index for index in range(EACH)]
        if kind == "no text":
            pictures = [path.read_bytes() for path in sorted(arguments.photos.iterdir())]
        else:
            pictures = [drawn(kind, seed, arguments) for seed in seeds]
        passed, seconds = timed(is_passed_on, pictures)
        line = f"{kind:17} passed on {sum(passed)}/{len(passed)} in {statistics.median(seconds):.3f} s"
        if arguments.ocr:
            results, seconds = timed(recognised, pictures)
            texts = [result.text for result in results]
            line += f"; text from {sum(map(bool, texts))} in {statistics.median(seconds):.1f} s"
            line += f" (mean {statistics.mean(seconds):.2f} s)"
            line += f"; {sum(bool(result.problem) for result in results)} reported as illegible"
            if kind.startswith(("receipt", "screenshot")):
                line += f"; {amounts(texts, seeds)}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
