"""A model small enough for any test. It talks nonsense, in SmolLM2's tokens and chat format."""

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
VISION_TEMPLATE = (
    "{% for m in messages %}{{ m.role }}:{% for part in m.content %}"
    "{{ '<image>' if part.type == 'image' else ' ' + part.text }}{% endfor %}<end_of_utterance>\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


def make_tiny_model(folder, seed=0, model_type="llama", tokenizer=SMOLLM, **config):
    """Write a random two-layer model into `folder` and return the folder. `config` overrides its configuration."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tokenizer)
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


def make_tiny_vision_model(folder, seed=0, model_type="idefics3", **text_config):
    """As `make_tiny_model`, with a format like SmolVLM's, a vocabulary of its own and tiles of 32 pixels a side."""
    import torch
    import transformers

    tiles = [f"<row_{row}_col_{column}>" for row in range(1, 5) for column in range(1, 5)]
    tokenizer = transformers.GPT2Tokenizer(eos_token="<end_of_utterance>").train_new_from_iterator(
        [" The red one, the blue one"],
        vocab_size=400,
        new_special_tokens=["<image>", "<fake_token_around_image>", "<global-img>", *tiles],
        show_progress=False,
    )
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    sizes |= {"num_hidden_layers": 2, "initializer_range": 0.3}
    text = {"model_type": "llama", "vocab_size": len(tokenizer), "num_key_value_heads": 2, **sizes, **text_config}
    config = {"text_config": text, "vision_config": sizes | {"image_size": 32, "patch_size": 8}}
    if model_type == "llava":
        images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
        options = {"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
        processor = transformers.LlavaProcessor(images, tokenizer, chat_template=VISION_TEMPLATE, **options)
    else:
        images = transformers.Idefics3ImageProcessorPil(size={"longest_edge": 128}, max_image_size={"longest_edge": 32})
        processor = transformers.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=VISION_TEMPLATE)
        config |= {"scale_factor": 2, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(model_type, **config)
    config.image_token_id = tokenizer.convert_tokens_to_ids("<image>")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = transformers.AutoModelForImageTextToText.from_config(config)
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
