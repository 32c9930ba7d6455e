description: SmolLM2-135M on this machine, with the short prompt. Quick on two cores, and a weak player.
agent: hf:HuggingFaceTB/SmolLM2-135M-Instruct
prompt: short
temperature: 0.8
max_tokens: 32
