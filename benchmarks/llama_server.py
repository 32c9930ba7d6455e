"""llama.cpp's server as a peer: from conda-forge, with the same weights in float32, on loopback.

conda-forge's build for x86 has no AVX kernels of its own. Set LLAMA_SERVER to measure one built for your processor.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

PEERS = Path(__file__).parent / ".peers"
SERVER = Path(os.environ.get("LLAMA_SERVER") or PEERS / "llama" / "bin" / "llama-server")
LOG = PEERS / "llama-server.log"

_loopback = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def install() -> str | None:
    """Install the server if need be. Gives the reason if it cannot run."""
    if not find_spec("gguf"):
        return "the gguf package is not installed"
    if SERVER.exists():
        return None
    if os.environ.get("LLAMA_SERVER"):
        return f"LLAMA_SERVER names {SERVER}, which does not exist"
    if not shutil.which("micromamba"):
        return "micromamba is not installed"
    command = ["micromamba", "create", "-y", "-q", "-p", str(PEERS / "llama"), "-c", "conda-forge", "llama.cpp=*=cpu*"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    return f"micromamba could not install llama.cpp: {result.stderr[-300:]}" if result.returncode else None


def features() -> str:
    """The processor features that the last server was built to use."""
    return LOG.read_text(errors="replace").partition("CPU : ")[2].partition("\n")[0].strip(" |").replace(" = 1", "")


def write_gguf(name: str) -> Path:
    """A SmolLM2 model as an F32 GGUF file."""
    import gguf
    from transformers import AutoModelForCausalLM, AutoTokenizer

    path = PEERS / f"{name.rpartition('/')[2]}-f32.gguf"
    if path.exists():
        return path
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    config = model.config
    PEERS.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(partial := path.with_suffix(".partial.gguf"), "llama")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    ids, added = range(config.vocab_size), set(tokenizer.added_tokens_decoder)
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([gguf.TokenType.CONTROL if id_ in added else gguf.TokenType.NORMAL for id_ in ids])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, tensor in model.named_parameters():
        if "q_proj" in key or "k_proj" in key:
            # llama.cpp rotates neighbouring features, where transformers rotates the two halves of a head.
            tensor = tensor.reshape(-1, 2, config.head_dim // 2, config.hidden_size).swapaxes(1, 2).flatten(0, 2)
        writer.add_tensor(str(names.get_name(key, try_suffixes=(".weight",))), tensor.detach().contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.rename(path)


@contextlib.contextmanager
def serve(name: str, slots: int, threads: int, max_tokens: int) -> Iterator[Callable[..., list[list[int]]]]:
    """Gives a function from prompts, and a slot for each, to greedy replies. All are sent at once."""
    model = write_gguf(name)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --offline --parallel {slots} --ctx-size {slots * 1024} -t {threads}"

    def complete(prompt: list[int], slot: int) -> list[int]:
        body = {"prompt": prompt, "id_slot": slot, "n_predict": max_tokens, "cache_prompt": True}
        body |= {"temperature": 0, "top_k": 1, "samplers": ["top_k"], "ignore_eos": True, "return_tokens": True}
        with _loopback.open(f"{url}/completion", json.dumps(body).encode(), timeout=200) as response:
            return list(json.load(response)["tokens"])

    with (
        LOG.open("w") as log,
        subprocess.Popen([SERVER, "-m", model, *options.split()], stdout=log, stderr=log) as server,
        ThreadPoolExecutor(slots) as pool,
    ):
        try:
            _wait_until_ready(url, server)
            yield lambda prompts, slots: list(pool.map(complete, prompts, slots))
        finally:
            server.kill()


def _wait_until_ready(url: str, server: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), _loopback.open(f"{url}/health", timeout=1):
            return
        time.sleep(0.1)
    raise RuntimeError(f"llama-server did not start. See {LOG}")
