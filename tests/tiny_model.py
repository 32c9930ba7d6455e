"""A model small enough for any test. It talks nonsense, in SmolLM2's tokens and chat format."""

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def make_tiny_model(folder, seed=0, model_type="llama", **config):
    """Write a random two-layer model into `folder` and return the folder. `config` overrides its configuration."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMOLLM)
    defaults = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 4096,
        "tie_word_embeddings": True,
        # Large enough that what it says depends on the whole prompt.
        "initializer_range": 0.3,
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    }
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **defaults | config))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
