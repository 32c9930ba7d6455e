"""From a `data:` URL to pixels. Nothing is fetched, and no file is read."""

import base64
import io
import warnings

from PIL import Image, ImageOps, UnidentifiedImageError

from sotopia_env.core.errors import ModelError

MAX_BYTES = 20_000_000
MAX_PIXELS = 50_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_TOO_LARGE = f"an image is over the limit of {MAX_BYTES // 10**6} MB or {MAX_PIXELS // 10**6} megapixels. Shrink it."


def decode(url: str) -> Image.Image:
    """The image as a viewer shows it: upright, in RGB, on white where it is clear. Of an animation, the first frame."""
    if url[:5].lower() != "data:":
        raise ModelError(f"the image {url!r:.80} is not fetched. Give its content, as data:image/png;base64,...")
    if len(url) * 3 // 4 > MAX_BYTES:
        raise ModelError(_TOO_LARGE)
    try:
        data = base64.b64decode("".join(url.partition(",")[2].split()), validate=True)
        _open(data).verify()  # Reading the pixels skips the checksums.
        image = ImageOps.exif_transpose(_open(data))
        if image.mode == "I;16":  # Conversion would clip it to white.
            image = image.point(lambda level: level / 257)
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    except ModelError:
        raise
    except Exception as error:  # Pillow's readers raise many unrelated types.
        cause = "its content is of no such kind" if isinstance(error, UnidentifiedImageError) else error
        raise ModelError(f"an image is corrupt ({cause}). Give a whole PNG, JPEG, GIF or WebP file.") from None


def _open(data: bytes) -> Image.Image:
    """Reads the header alone, so that a small file cannot ask for a great deal of memory."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise ModelError(_TOO_LARGE) from None
    if image.width * image.height > MAX_PIXELS:
        raise ModelError(_TOO_LARGE)
    return image
