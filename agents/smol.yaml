description: SmolLM2-135M on this machine, with the compact prompt. Quick on two cores, and a weak player.
agent: hf:HuggingFaceTB/SmolLM2-135M-Instruct
prompt: compact
temperature: 0.8
max_tokens: 32
