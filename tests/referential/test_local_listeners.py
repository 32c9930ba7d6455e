"""The real loading and scoring code, on tiny random models."""

import base64
import io
import shutil
from string import ascii_lowercase

import pytest
from PIL import Image

from sotopia_env.core.errors import FatalModelError
from sotopia_env.referential import policy, read_plays, refer
from tests.pictures import noise, url_of

pytestmark = pytest.mark.slow
torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

IMAGES = [url_of(noise(seed)) for seed in range(3)]


def hear(listener, caption, images=IMAGES, **settings):
    seen = {"agent": "listener_0", "images": images, "scenes": [], "caption": caption, "seed": 0}
    return policy(listener, **settings)(seen)


@pytest.fixture(scope="module")
def tiny_clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-clip")
    tokens = [
        *ascii_lowercase,
        *(f"{letter}</w>" for letter in ascii_lowercase),
        "?",
        "<|startoftext|>",
        "<|endoftext|>",
    ]
    tokenizer = transformers.CLIPTokenizer({token: at for at, token in enumerate(tokens)}, [], unk_token="?")
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    ends = {"bos_token_id": len(tokens) - 2, "eos_token_id": len(tokens) - 1}
    config = transformers.CLIPConfig(
        text_config=sizes | ends | {"vocab_size": len(tokens), "max_position_embeddings": 40},
        vision_config=sizes | {"image_size": 16, "patch_size": 8},
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.CLIPModel(config).save_pretrained(folder)
    images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 16}, crop_size=16)
    transformers.CLIPProcessor(images, tokenizer).save_pretrained(folder)
    return folder


def test_clip_scores_as_its_own_forward_pass_does(tiny_clip):
    model = transformers.CLIPModel.from_pretrained(tiny_clip)
    images = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in IMAGES]
    processor = transformers.AutoProcessor.from_pretrained(tiny_clip, backend="pil")
    logits = model(**processor(text=["a red circle"], images=images, return_tensors="pt")).logits_per_text[0]
    wanted = (logits / model.logit_scale.exp()).tolist()
    assert hear(f"clip:{tiny_clip}", "A red circle")["scores"] == pytest.approx(wanted, abs=1e-5)
    assert hear(f"clip:{tiny_clip}", "<|endoftext|> red") != hear(f"clip:{tiny_clip}", "<|endoftext|> blue")


def test_a_caption_too_long_for_clip_is_counted(tiny_clip, tmp_path):
    summary = refer("scripted:specific", tmp_path, listener=f"clip:{tiny_clip}", against=lambda _: "red", rounds=2)
    assert [row["cut"] for row in summary["tables"]["rounds"]["rows"].values()] == [2, 0]
    assert summary["ranked"] == 2 and summary["settings"]["listener"]["version"].startswith(f"{tiny_clip}@")


def test_what_is_not_a_whole_clip_is_refused(tiny_clip, tiny_vision, tmp_path):
    bare = shutil.copytree(tiny_clip, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    for folder, cause in ((tiny_vision, "idefics3"), (tmp_path / "none", "no such folder"), (bare, "tokenizer")):
        with pytest.raises(FatalModelError, match=f"(?s){cause}.*Give the name of a CLIP model"):
            hear(f"clip:{folder}", "red")


def test_likelihood_goes_by_the_pictures_and_not_by_their_places(tiny_vision):
    scores, turned = (hear(f"hf:{tiny_vision}", "The red one", each)["scores"] for each in (IMAGES, IMAGES[::-1]))
    assert scores == pytest.approx(turned[::-1], abs=1e-3) and max(scores) - min(scores) > 0.01


def test_a_local_model_that_generates_is_held_to_a_ranking(tiny_vision, tmp_path):
    settings = {"listener": f"hf:{tiny_vision}?split_images=never", "method": "generation", "against": "none"}
    assert refer("scripted:specific", tmp_path, rounds=1, lineup=3, **settings)["ranked"] == 1
    assert len(read_plays(tmp_path)[0].reply.split(", ")) == 3
