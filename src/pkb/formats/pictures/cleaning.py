"""Making a photo look like a scan, which is what Tesseract can read: level, black on white, in letters of one size."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from pkb.formats.pictures import ink
from pkb.formats.pictures.decoding import scaled
from pkb.formats.pictures.ink import LINE_HEIGHT
from pkb.formats.pictures.text_detection import Sighting, is_graphic, sightings

ENOUGH_PIXELS = 6_000_000

_SEARCHED_PIXELS = 4_000_000
_THOROUGH_LOOK = 5000
_MAX_PIXELS = 24_000_000
_MAX_SIDE = 32_000
_ASKEW = 20
# In lines. The more text there is, the further the paper is traced: an amount may stand far from its name.
_LEAST_REACH, _MOST_REACH = 6, 40
# About three words.
_PLAIN_SIGHTINGS, _PLAIN_CONTRAST = 18, 0.4
_LETTERS_TO_A_SIGHTING = 8


class WayUp(NamedTuple):
    image: Image.Image
    was_upside_down: bool


def ways_up(grey: Image.Image, sighted: list[Sighting]) -> Iterator[WayUp]:
    """The text of a picture, turned each way that may be upright, the likeliest first."""
    is_all_paper = is_graphic(grey)
    seen = sighted or [_guess(grey)]
    reach = min(_LEAST_REACH + len(seen), _MOST_REACH)
    if not is_all_paper:
        grey, seen = _cropped(grey, seen, reach * _height(seen))
    if _is_light_on_dark(grey, seen):
        grey, seen = ImageOps.invert(grey), [sighting.inverted() for sighting in seen]
    scale = _scale(grey, seen)
    seen = [sighting.scaled(scale) for sighting in seen]
    pixels = np.asarray(scaled(grey, scale).filter(ImageFilter.GaussianBlur(0.8)))
    pixels = ink.with_light_panels(pixels, seen)
    strokes = ink.strokes(pixels, seen)
    directions = _directions(seen)
    # A screenshot is mostly level, however well the letters of its lists line up downwards.
    for angle in sorted(directions, key=abs) if is_all_paper else directions:
        along = [sighting for sighting in seen if _between(sighting.angle, angle) < _ASKEW]
        text = strokes
        if not is_all_paper:
            text = ImageChops.darker(strokes, ink.paper(pixels, along, angle, reach * LINE_HEIGHT))
        level = text.rotate(_exact_angle(text, along, angle), Image.Resampling.BICUBIC, expand=True)
        page = ImageOps.invert(ink.without_rules(ImageOps.expand(level.crop(level.getbbox()), LINE_HEIGHT)))
        yield WayUp(page, was_upside_down=False)
        yield WayUp(page.rotate(180), was_upside_down=True)


def look_like_text(seen: Sequence[Sighting], letters: int) -> bool:
    """Whether enough are dark and parallel for so many letters. In foliage, OCR sees far more letters than that."""
    enough = max(_PLAIN_SIGHTINGS, letters / _LETTERS_TO_A_SIGHTING)
    strong = [sighting for sighting in seen if sighting.relative_contrast >= _PLAIN_CONTRAST]
    if len(strong) < enough:
        return False
    angle = _directions(strong)[0]
    return sum(_between(sighting.angle, angle) < _ASKEW for sighting in strong) >= enough


def sightings_in(grey: Image.Image) -> list[Sighting]:
    """Without the faint and the lonely ones, which beside real text are the grain of the table."""
    factor = 2 if grey.width * grey.height > _SEARCHED_PIXELS else 1
    seen = [sighting.scaled(factor) for sighting in sightings(grey.reduce(factor), _THOROUGH_LOOK)]
    return _without_lonely(_without_faint(seen)) if seen else []


def _without_faint(seen: Sequence[Sighting]) -> list[Sighting]:
    """Text in a shadow is faint too, but not for the light that it has."""
    usual = np.quantile([sighting.contrast for sighting in seen], 0.75)
    clear = [sighting for sighting in seen if sighting.contrast >= 0.4 * usual]
    for_its_light = 0.7 * np.median([sighting.relative_contrast for sighting in clear])
    faint = [sighting for sighting in seen if 0.1 * usual <= sighting.contrast < 0.4 * usual]
    return clear + [sighting for sighting in faint if sighting.relative_contrast >= for_its_light]


def _without_lonely(seen: Sequence[Sighting]) -> list[Sighting]:
    points = np.array([complex(sighting.x, sighting.y) for sighting in seen])
    company = [int((abs(points - point) < 4 * one.height).sum()) for point, one in zip(points, seen, strict=True)]
    enough = min(max(company), 3)
    return [sighting for sighting, count in zip(seen, company, strict=True) if count >= enough]


def _guess(grey: Image.Image) -> Sighting:
    """For a word too short to be sighted: one level line, as high as all that is on the ground."""
    ground = int(np.argmax(grey.histogram()))
    marks = grey.point(lambda value: abs(value - ground) > 30)
    left, top, right, bottom = marks.getbbox() or (0, 0, *grey.size)
    is_dark = np.asarray(grey).mean() < ground
    return Sighting((left + right) / 2, (top + bottom) / 2, bottom - top, 0, ground, 0 if is_dark else 255)


def _is_light_on_dark(grey: Image.Image, seen: Sequence[Sighting]) -> bool:
    """In a screenshot, the text on the main colour decides, however much a side bar holds."""
    main = np.argmax(grey.histogram())
    on_main = [sighting for sighting in seen if abs(sighting.ground - main) < 20] if is_graphic(grey) else []
    return sum((sighting.ink - sighting.ground) * sighting.height for sighting in on_main or seen) > 0


def _height(seen: Sequence[Sighting]) -> float:
    """The smaller letters decide, since enlarging harms less than shrinking."""
    return float(np.quantile([sighting.height for sighting in seen], 0.3))


def _cropped(grey: Image.Image, seen: Sequence[Sighting], margin: float) -> tuple[Image.Image, list[Sighting]]:
    across, down = [sighting.x for sighting in seen], [sighting.y for sighting in seen]
    left, top = max(int(min(across) - margin), 0), max(int(min(down) - margin), 0)
    right, bottom = min(max(across) + margin, grey.width), min(max(down) + margin, grey.height)
    moved = [sighting._replace(x=sighting.x - left, y=sighting.y - top) for sighting in seen]
    return grey.crop((left, top, right, bottom)), moved


def _scale(grey: Image.Image, seen: Sequence[Sighting]) -> float:
    largest = min(math.sqrt(_MAX_PIXELS / (grey.width * grey.height)), _MAX_SIDE / math.hypot(*grey.size), 3)
    return min(LINE_HEIGHT / _height(seen), largest)


def _between(one: int, other: int) -> int:
    """The angle between two lines."""
    return abs((one - other + 90) % 180 - 90)


def _directions(seen: Sequence[Sighting]) -> list[int]:
    """The commonest angle of the lines. Letters in a grid also line up across it, and a pattern may outnumber them."""

    def support(angle: int) -> int:
        return sum(max(12 - _between(sighting.angle, angle), 0) for sighting in seen)

    first = max(sorted({sighting.angle for sighting in seen}, key=abs), key=support)
    others = [sighting for sighting in seen if _between(sighting.angle, first) >= _ASKEW]
    return [first, *_directions(others)[:1]] if others else [first]


def _exact_angle(strokes: Image.Image, along: Sequence[Sighting], angle: int) -> float:
    """The one near `angle` at which the ink falls into the sharpest rows."""
    sighted = Image.new("1", strokes.size)
    for sighting in along:
        ImageDraw.Draw(sighted).circle((sighting.x, sighting.y), 3 * LINE_HEIGHT, 1)
    y, x = np.nonzero((np.asarray(strokes)[::2, ::2] > 127) & np.asarray(sighted)[::2, ::2])
    # Without it, the rows of pixels themselves would make a right angle the sharpest.
    jitter = np.random.default_rng(0).random(len(x))

    def sharpness(degrees: float) -> int:
        turn = math.radians(degrees)
        rows = y * math.cos(turn) - x * math.sin(turn) + jitter + max(strokes.size)
        return int(np.square(np.bincount(rows.astype(np.intp))).sum())

    return max((angle + quarters / 4 for quarters in sorted(range(-28, 29), key=abs)), key=sharpness)
