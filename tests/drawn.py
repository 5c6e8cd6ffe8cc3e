"""Pictures of text as a camera would take them, drawn on the spot."""

import io
import random

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

GOODS = ("Bread", "Milk", "Coffee beans", "Roof nails", "Paint", "Brushes", "Sandpaper", "Gloves", "Timber", "Apples")


def font(size, path=None):
    return ImageFont.truetype(path, size) if path else ImageFont.load_default(size)


def encoded(image, format="png", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def lettering(text, size=32, *, ink="black", ground="white", mode="RGB", face=None):
    """`text`, with a margin of one letter."""
    letters = font(size, face)
    _, _, width, height = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, letters, spacing=size // 2)
    image = Image.new(mode, (int(width) + 2 * size, int(height) + 2 * size), ground)
    ImageDraw.Draw(image).text((size, size), text, ink, letters, spacing=size // 2)
    return image


def purchases(seed):
    """Pairs of a name and an amount, of which the last is the total."""
    chance = random.Random(seed)
    pence = {name: chance.randrange(50, 9000) for name in chance.sample(GOODS, chance.randint(3, 8))}
    pence["TOTAL"] = sum(pence.values())
    return [(name, f"{amount / 100:.2f}") for name, amount in pence.items()]


def receipt(rows, *, ink=30, face=None):
    image = Image.new("L", (900, 380 + 64 * len(rows)), 245)
    draw, letters = ImageDraw.Draw(image), font(42, face)
    draw.text((450, 70), "CORNER STORES", ink, font(56, face), anchor="mm")
    draw.text((450, 140), "14 March 2026  10:42", ink, letters, anchor="mm")
    for line, (name, amount) in enumerate(rows):
        draw.text((60, 220 + 64 * line), name, ink, letters)
        draw.text((840, 220 + 64 * line), f"£{amount}" if face and name == "TOTAL" else amount, ink, letters, "ra")
    draw.text((450, image.height - 70), "Thank you for shopping", ink, letters, anchor="mm")
    return image


def clouds(size, cells, seed):
    """Smooth noise, with so many cells to a side."""
    values = np.random.default_rng(seed).integers(0, 256, (cells, cells), np.uint8)
    return Image.fromarray(values).resize(size, Image.Resampling.BICUBIC)


def crumpled(paper, seed):
    """Bent by a few pixels, and shaded by facets."""
    chance, step = random.Random(seed), 150
    columns, rows = range(0, paper.width + step, step), range(0, paper.height + step, step)
    moved = {(x, y): (x + chance.uniform(-5, 5), y + chance.uniform(-5, 5)) for x in columns for y in rows}
    mesh, shade = [], Image.new("L", paper.size, 255)
    for x in columns[:-1]:
        for y in rows[:-1]:
            corners = [moved[x, y], moved[x, y + step], moved[x + step, y + step], moved[x + step, y]]
            mesh.append(((x, y, x + step, y + step), [value for corner in corners for value in corner]))
            ImageDraw.Draw(shade).polygon(chance.sample(corners, 3), chance.randint(195, 255))
    bent = paper.transform(paper.size, Image.Transform.MESH, mesh, Image.Resampling.BICUBIC, fillcolor=245)
    return ImageChops.multiply(bent, shade.filter(ImageFilter.GaussianBlur(2)))


def shadowed(photo, depth=0.35):
    """With the hard shadow of a hand over its right half."""
    width, height = photo.size
    light = Image.new("RGB", photo.size, "white")
    ImageDraw.Draw(light).ellipse((width * 0.5, 0, width * 1.6, height), (round(255 * depth),) * 3)
    return ImageChops.multiply(photo, light.filter(ImageFilter.GaussianBlur(width / 200)))


def photographed(paper, table=None, *, size=(1200, 1600), share=0.8, angle=0, light=(1, 1), tilt=0, seed=0):
    """`paper` fills `share` of the frame. The light changes from one side to the other, and `tilt` narrows the top."""
    scene = ImageOps.fit(table, size).convert("RGB") if table else clouds(size, 60, seed).convert("RGB")
    sheet = paper.convert("RGBA")
    wider = sheet.width * tilt
    corners = (-wider, 0, 0, sheet.height, sheet.width, sheet.height, sheet.width + wider, 0)
    sheet = sheet.transform(sheet.size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC)
    sheet = sheet.rotate(angle, Image.Resampling.BICUBIC, expand=True)
    sheet = ImageOps.contain(sheet, (int(size[0] * share), int(size[1] * share)))
    chance = random.Random(seed)
    scene.paste(sheet, (chance.randint(0, size[0] - sheet.width), chance.randint(0, size[1] - sheet.height)), sheet)
    pixels = np.asarray(scene.filter(ImageFilter.GaussianBlur(max(size) / 3000)), np.float32)
    pixels *= np.linspace(*light, size[0], dtype=np.float32)[:, None]
    pixels += 4 * np.random.default_rng(seed).standard_normal((size[1], size[0], 1), np.float32)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
