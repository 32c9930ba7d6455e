"""Images for tests, as `data:` URLs and as the parts of a message."""

import base64
import io

import numpy as np
from PIL import Image, ImageColor

from sotopia_env.games.scenes import Shape

_INKS = {name: ImageColor.getrgb(name) for name in ("red", "green", "blue", "yellow", "purple", "black")}


def noise(seed, width=32, height=32):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8))


def file_of(image, kind="png", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def url_of(image):
    return "data:image/png;base64," + base64.b64encode(image if isinstance(image, bytes) else file_of(image)).decode()


def showing(*parts):
    """A chat of one message. A part is text, a URL, an image or its file."""
    return [{"role": "user", "content": [*map(_part, parts)]}]


def _part(part):
    if isinstance(part, str) and "://" not in part and not part.startswith("data:"):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part if isinstance(part, str) else url_of(part)}}


def shapes_in(url):
    """The shapes of a generated scene, read from its pixels alone."""
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")).astype(int)
    found = []
    for place, cell in enumerate(cell for row in np.split(pixels, 3) for cell in np.split(row, 3, axis=1)):
        inked = (cell != 255).any(-1)
        if inked.any():
            width = inked.any(0).sum()
            colour = min(_INKS, key=lambda name: np.abs(cell[inked][0] - _INKS[name]).sum())
            full = inked.sum() / width**2
            lopsided = (inked[inked.any(1)] != inked[inked.any(1)][::-1]).mean() > 0.1
            kind = "triangle" if lopsided else "square" if full > 0.9 else "circle" if full > 0.7 else "cross"
            found.append(Shape(place, "large" if width > 40 else "small", colour, kind))
    return found
