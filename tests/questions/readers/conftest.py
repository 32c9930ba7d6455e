import csv
import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Saves text as it is, and records as a table or as JSON Lines, by the name's ending."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            if isinstance(content, str):
                file.write(content)
            elif path.suffix == ".csv":
                writer = csv.DictWriter(file, content[0])
                writer.writeheader()
                writer.writerows(content)
            else:
                file.writelines(json.dumps(record) + "\n" for record in content)
        return path

    return write
