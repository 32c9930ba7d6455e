import pytest

from tests.tiny_model import make_tiny_model


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return str(make_tiny_model(tmp_path_factory.mktemp("tiny")))


@pytest.fixture(scope="session")
def tokenizer(tiny):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(tiny)


@pytest.fixture
def passes(monkeypatch):
    """For each forward pass, how many tokens each row read."""
    from sotopia_env.models.local import attention

    seen, forward = [], attention.forward

    def watched(model, table, starts, chunks, *rest):
        seen.append([len(chunk) for chunk in chunks])
        return forward(model, table, starts, chunks, *rest)

    monkeypatch.setattr(attention, "forward", watched)
    return seen
