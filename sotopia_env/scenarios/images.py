"""A scenario's images, checked and turned into `data:` URLs, so that a scenario holds all that it needs."""

import base64
import re
from pathlib import Path

from sotopia_env.core.errors import InputError
from sotopia_env.inputs.documents import MEGABYTE, Node, read_bytes

MAX_IMAGES = 8
MAX_IMAGE_BYTES = 5 * MEGABYTE

_SIGNATURES = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF....WEBP"}


def read_images(node: Node) -> tuple[str, ...]:
    images = node.items()
    if len(images) > MAX_IMAGES:
        raise node.error(f"there are {len(images)} images. Give at most {MAX_IMAGES}.")
    return tuple(_data_url(image) for image in images)


def _data_url(node: Node) -> str:
    given = node.text()
    if re.match(r"(?i)[a-z]+://", given):
        raise node.error(f"the image {given!r:.80} is not fetched. Save it beside this file and give its path.")
    data = _decoded(node) if given.lower().startswith("data:") else _from_file(node)
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)
    if kind is None:
        raise node.error(f"the image {given!r:.80} is not PNG, JPEG, GIF or WebP. Convert it to one of them.")
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _from_file(node: Node) -> bytes:
    try:
        return read_bytes(Path(node.file).parent / node.text().replace("\\", "/"), max_bytes=MAX_IMAGE_BYTES)
    except InputError as error:
        raise node.error(f"image {error}") from None


def _decoded(node: Node) -> bytes:
    try:
        data = base64.b64decode("".join(node.text().partition(",")[2].split()), validate=True)
    except ValueError:
        raise node.error("an image's data is not base64. Write it as data:image/png;base64,...") from None
    if len(data) > MAX_IMAGE_BYTES:
        raise node.error(f"an image is over the limit of {MAX_IMAGE_BYTES // MEGABYTE} MB. Make it smaller.")
    return data
