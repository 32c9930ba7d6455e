import pytest

from tests.pictures import file_of, noise


@pytest.fixture
def album(tmp_path):
    """Writes a folder of different images, with a listing that has these further columns."""

    def write(count=8, **columns):
        folder = tmp_path / "album"
        folder.mkdir(exist_ok=True)
        lines = [",".join(["image", "caption", *columns])]
        for index in range(count):
            (folder / f"{index}.png").write_bytes(file_of(noise(index, 8, 8)))
            lines.append(",".join([f"{index}.png", f"Noise {index}", *(str(f(index)) for f in columns.values())]))
        (folder / "captions.csv").write_text("\n".join(lines) + "\n")
        return folder

    return write
