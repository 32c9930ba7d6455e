import gc
import json

import pytest

from tests.training.small_model import make_small_model


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return make_small_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(autouse=True)
def quick_collections():
    """Each trainer collects garbage. This spares it the million objects of the libraries that are imported by now."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def as_first_release():
    """Makes a trainer's record what version 0.1 wrote, with these changes."""

    def rewrite(folder, **changes):
        record = json.loads((folder / "training.json").read_text())
        record.pop("defaults", None)
        (folder / "training.json").write_text(json.dumps(record | changes))

    return rewrite
