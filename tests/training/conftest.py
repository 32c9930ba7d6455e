import gc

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
