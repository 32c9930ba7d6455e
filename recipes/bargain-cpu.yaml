# SmolLM2-135M at bargain, on a CPU. docs/training.md has the results.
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
  episodes: 2000

credit:
  methods: [shapley, uniform]
  agents: ["py:explorer.py:listen", "scripted:reciprocator"]
  replay: keep_replies
  budget: 16

sft: {top: 0.25, max_steps: 50, batch_size: 8, learning_rate: 0.001, schedule: linear, layers: 15-29}
reward: {model: sentence-transformers/all-MiniLM-L6-v2, lora: 0, learning_rate: 0.00005, schedule: linear, epochs: 1, batch_size: 16}
grpo: {seeds: [0, 1], max_steps: 20, group: 4, batch_size: 16, learning_rate: 0.0001, beta: 0.04, layers: 15-29}

evaluate:
  exams: [{scenario: bargain, split: test, episodes: 208}]
  partners: ["scripted:reciprocator", "scripted:conceder"]  # the second is no partner in training
  dtype: bfloat16  # slow on a CPU without bfloat16 instructions: there, run a copy without this line
