"""Images for tests, as `data:` URLs and as the parts of a message."""

import base64
import io

import numpy as np
from PIL import Image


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
