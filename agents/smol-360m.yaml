description: SmolLM2-360M on this machine, with the compact prompt.
agent: hf:HuggingFaceTB/SmolLM2-360M-Instruct
prompt: compact
temperature: 0.8
max_tokens: 32
