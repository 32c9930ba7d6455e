description: SmolLM2-360M on this machine, with the short prompt.
agent: hf:HuggingFaceTB/SmolLM2-360M-Instruct
prompt: short
temperature: 0.8
max_tokens: 32
