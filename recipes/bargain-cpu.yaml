# SmolLM2-135M at bargain, on two CPU cores. With these settings GRPO does not beat SFT: see docs/training.md.
format: 1
model: HuggingFaceTB/SmolLM2-135M-Instruct
prompt: compact
max_turns: 6
max_tokens: 20
only: agent_0
running: {concurrency: 32}

play:
  scenario: bargain
  split: train
  agents: ["py:explorer.py:act", "scripted:reciprocator"]
  episodes: 1200

credit:
  methods: [shapley, uniform]
  agents: ["scripted:conceder", "scripted:reciprocator"]
  budget: 32

sft: {top: 0.5, max_steps: 20, batch_size: 8, learning_rate: 0.001}
reward: {model: sentence-transformers/all-MiniLM-L6-v2, lora: 0, learning_rate: 0.00005, schedule: linear, epochs: 1, batch_size: 16}
grpo: {seeds: [0, 1], max_steps: 16, group: 8, batch_size: 16, learning_rate: 0.0004, beta: 0.02}

evaluate:
  exams: [{scenario: bargain, split: test, episodes: 208}]
  partners: ["scripted:reciprocator", "scripted:conceder"]  # the second is no partner in training
