format: 1
model: org/policy
prompt: compact
max_turns: 6
max_tokens: 24
only: agent_0
judge: judge@http://models.invalid/v1
dimensions: goal,secret
weights: goal=1,secret=0.5
running: {concurrency: 4}
play: {scenario: scenarios.yaml, split: train, agents: ["scripted:random", "scripted:conceder"], episodes: 12, seed: 3}
credit: {methods: [shapley, uniform], agents: ["scripted:random"], replay: regenerate, budget: 16, seed: 4}
sft: {top: 0.5, max_steps: 5, batch_size: 2, learning_rate: 0.001, schedule: linear, layers: 1-2}
reward: {model: org/encoder, lora: 0, epochs: 2}
grpo: {seeds: [0, 1], group: 4, batch_size: 8, beta: 0.1, temperature: 0.9, max_steps: 3}
evaluate:
  exams: [{name: prices, scenario: bargain, split: test, episodes: 7}]
  partners: ["scripted:reciprocator"]
  temperature: 0.5
  dtype: float32
