"""Makes a photo look like the scan that Tesseract expects: level, black on white, with letters of one size."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from pkb.formats.pictures import segmentation
from pkb.formats.pictures.decoding import scaled
from pkb.formats.pictures.segmentation import LINE_HEIGHT
from pkb.formats.pictures.text_detection import Detection, detect_text, is_graphic

ENOUGH_PIXELS = 6_000_000
"""A picture may be shrunk to this size before it is cleaned."""

_SEARCHED_PIXELS = 4_000_000
_THOROUGH_SEARCH_CANDIDATES = 5000
_MAX_PIXELS = 24_000_000
_MAX_SIDE = 32_000
_PARALLEL_WITHIN_DEGREES = 20
_MOST_ENLARGEMENT = 3
_BLUR_RADIUS = 0.8

# How far from the text the paper is traced, in lines. More text reaches further: an amount may stand far from its name.
_LEAST_REACH = 6
_MOST_REACH = 40

_CLEAR_TEXT_DETECTIONS = 18  # About three words.
_CLEAR_TEXT_CONTRAST = 0.4
_LETTERS_PER_DETECTION = 8

# Fractions of the usual contrast of a picture's text.
_CLEAR = 0.4
_FAINTEST = 0.1
_FAINTEST_IN_SHADOW = 0.7  # Of the usual relative contrast.

_NEIGHBOURHOOD_LINES = 4
_LEAST_NEIGHBOURS = 3  # A detection counts as its own neighbour.

# Differences in grey levels.
_SAME_COLOUR = 20
_LEAST_MARK = 30

_SUPPORT_DEGREES = 12
_MOST_CORRECTION_DEGREES = 7
_STEPS_PER_DEGREE = 4


class Orientation(NamedTuple):
    image: Image.Image
    was_upside_down: bool


def likely_orientations(grey: Image.Image, detected: list[Detection]) -> Iterator[Orientation]:
    """The cleaned text of a picture in each orientation that may be upright, the likeliest first."""
    is_all_paper = is_graphic(grey)
    detections = detected or [_guess_single_line(grey)]
    reach = min(_LEAST_REACH + len(detections), _MOST_REACH)
    if not is_all_paper:
        grey, detections = _cropped(grey, detections, reach * _line_height(detections))
    if _is_light_on_dark(grey, detections):
        grey, detections = ImageOps.invert(grey), [detection.inverted() for detection in detections]
    scale = _scale(grey, detections)
    detections = [detection.scaled(scale) for detection in detections]
    pixels = np.asarray(scaled(grey, scale).filter(ImageFilter.GaussianBlur(_BLUR_RADIUS)))
    pixels = segmentation.invert_dark_panels(pixels, detections)
    strokes = segmentation.extract_strokes(pixels, detections)
    directions = _directions(detections)
    if is_all_paper:  # A screenshot is mostly level, however well the letters of its lists line up downwards.
        directions.sort(key=abs)
    for angle in directions:
        parallel = _parallel_to(angle, detections)
        text = strokes
        if not is_all_paper:
            text = ImageChops.darker(strokes, segmentation.paper_mask(pixels, parallel, angle, reach * LINE_HEIGHT))
        level = text.rotate(_exact_angle(text, parallel, angle), Image.Resampling.BICUBIC, expand=True)
        with_margin = ImageOps.expand(level.crop(level.getbbox()), LINE_HEIGHT)
        page = ImageOps.invert(segmentation.without_rules(with_margin))
        yield Orientation(page, was_upside_down=False)
        yield Orientation(page.rotate(180), was_upside_down=True)


def look_like_text(detections: Sequence[Detection], letters: int) -> bool:
    """Whether enough detections are dark and parallel to account for the letters that OCR found.

    In foliage, OCR finds far more letters than that.
    """
    enough = max(_CLEAR_TEXT_DETECTIONS, letters / _LETTERS_PER_DETECTION)
    strong = [detection for detection in detections if detection.relative_contrast >= _CLEAR_TEXT_CONTRAST]
    if len(strong) < enough:
        return False
    angle = _directions(strong)[0]
    return len(_parallel_to(angle, strong)) >= enough


def detect_text_thoroughly(grey: Image.Image) -> list[Detection]:
    """Searches a picture thoroughly for text.

    Faint and isolated detections are dropped: beside real text, they are the grain of the table.
    """
    factor = 2 if grey.width * grey.height > _SEARCHED_PIXELS else 1
    in_reduced = detect_text(grey.reduce(factor), _THOROUGH_SEARCH_CANDIDATES)
    detections = [detection.scaled(factor) for detection in in_reduced]
    return _without_isolated(_without_faint(detections)) if detections else []


def _without_faint(detections: Sequence[Detection]) -> list[Detection]:
    """Drops faint detections, except text in a shadow, whose contrast is normal for the light that it has."""
    usual = np.quantile([detection.contrast for detection in detections], 0.75)
    clear = [detection for detection in detections if detection.contrast >= _CLEAR * usual]
    faint = [detection for detection in detections if _FAINTEST * usual <= detection.contrast < _CLEAR * usual]
    least_relative = _FAINTEST_IN_SHADOW * np.median([detection.relative_contrast for detection in clear])
    return clear + [detection for detection in faint if detection.relative_contrast >= least_relative]


def _without_isolated(detections: Sequence[Detection]) -> list[Detection]:
    points = np.array([complex(detection.x, detection.y) for detection in detections])
    neighbours = []
    for point, detection in zip(points, detections, strict=True):
        is_near = abs(points - point) < _NEIGHBOURHOOD_LINES * detection.height
        neighbours.append(int(is_near.sum()))
    enough = min(max(neighbours), _LEAST_NEIGHBOURS)
    return [detection for detection, count in zip(detections, neighbours, strict=True) if count >= enough]


def _guess_single_line(grey: Image.Image) -> Detection:
    """Stands in for a word too short to be detected: one level line, as high as all the marks together."""
    background = int(np.argmax(grey.histogram()))
    marks = grey.point(lambda value: abs(value - background) > _LEAST_MARK)
    left, top, right, bottom = marks.getbbox() or (0, 0, *grey.size)
    is_dark = np.asarray(grey).mean() < background
    return Detection((left + right) / 2, (top + bottom) / 2, bottom - top, 0, background, 0 if is_dark else 255)


def _is_light_on_dark(grey: Image.Image, detections: Sequence[Detection]) -> bool:
    """Whether most text is light. In a screenshot only text on the main colour counts, not that in a side bar."""
    if is_graphic(grey):
        main = np.argmax(grey.histogram())
        on_main = [detection for detection in detections if abs(detection.background - main) < _SAME_COLOUR]
        detections = on_main or detections
    lightness = sum((detection.foreground - detection.background) * detection.height for detection in detections)
    return lightness > 0


def _line_height(detections: Sequence[Detection]) -> float:
    """The height of the smaller lines, which decide the scale because enlarging harms less than shrinking."""
    return float(np.quantile([detection.height for detection in detections], 0.3))


def _cropped(grey: Image.Image, detections: Sequence[Detection], margin: float) -> tuple[Image.Image, list[Detection]]:
    across, down = [detection.x for detection in detections], [detection.y for detection in detections]
    left, top = max(int(min(across) - margin), 0), max(int(min(down) - margin), 0)
    right, bottom = min(max(across) + margin, grey.width), min(max(down) + margin, grey.height)
    moved = [detection._replace(x=detection.x - left, y=detection.y - top) for detection in detections]
    return grey.crop((left, top, right, bottom)), moved


def _scale(grey: Image.Image, detections: Sequence[Detection]) -> float:
    largest_by_area = math.sqrt(_MAX_PIXELS / (grey.width * grey.height))
    largest_by_diagonal = _MAX_SIDE / math.hypot(*grey.size)
    return min(LINE_HEIGHT / _line_height(detections), largest_by_area, largest_by_diagonal, _MOST_ENLARGEMENT)


def _angle_between(one: int, other: int) -> int:
    """The angle between two lines, from 0 to 90 degrees."""
    return abs((one - other + 90) % 180 - 90)


def _parallel_to(angle: int, detections: Sequence[Detection]) -> list[Detection]:
    return [each for each in detections if _angle_between(each.angle, angle) < _PARALLEL_WITHIN_DEGREES]


def _directions(detections: Sequence[Detection]) -> list[int]:
    """The commonest angle of the lines, and then the commonest that is not parallel to it, if there is one.

    The first may be wrong: letters in a grid also line up across the text, and a pattern may outnumber the letters.
    """

    def support(angle: int) -> int:
        return sum(max(_SUPPORT_DEGREES - _angle_between(detection.angle, angle), 0) for detection in detections)

    first = max(sorted({detection.angle for detection in detections}, key=abs), key=support)
    others = [each for each in detections if _angle_between(each.angle, first) >= _PARALLEL_WITHIN_DEGREES]
    return [first, *_directions(others)[:1]] if others else [first]


def _exact_angle(strokes: Image.Image, parallel: Sequence[Detection], angle: int) -> float:
    """The angle near `angle` at which the strokes fall into the sharpest rows (a projection profile)."""
    detected = Image.new("1", strokes.size)
    for detection in parallel:
        ImageDraw.Draw(detected).circle((detection.x, detection.y), 3 * LINE_HEIGHT, 1)
    y, x = np.nonzero((np.asarray(strokes)[::2, ::2] > 127) & np.asarray(detected)[::2, ::2])
    # Without jitter, the rows of pixels themselves would make a right angle the sharpest.
    jitter = np.random.default_rng(0).random(len(x))

    def sharpness(degrees: float) -> int:
        radians = math.radians(degrees)
        rows = y * math.cos(radians) - x * math.sin(radians) + jitter + max(strokes.size)
        return int(np.square(np.bincount(rows.astype(np.intp))).sum())

    most_steps = _MOST_CORRECTION_DEGREES * _STEPS_PER_DEGREE
    steps = sorted(range(-most_steps, most_steps + 1), key=abs)  # The smallest correction wins a tie.
    return max((angle + step / _STEPS_PER_DEGREE for step in steps), key=sharpness)
