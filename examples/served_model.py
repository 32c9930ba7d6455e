"""A hosted or served model bargains with a scripted partner, several episodes at once.

vllm serve Qwen/Qwen2.5-7B-Instruct --served-model-name qwen
python examples/served_model.py qwen@http://127.0.0.1:8000/v1

OPENAI_API_KEY=... python examples/served_model.py openai/gpt-4o-mini
"""

import argparse
import sys

import sotopia_env

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("model", help="NAME@URL for an OpenAI-compatible server, or provider/model")
parser.add_argument("--out", default="runs/served-model", help="one folder for each model")
arguments = parser.parse_args()

# Each reply is stored as it comes, so running this again pays only for what is missing or failed.
summary = sotopia_env.run(
    "bargain", [arguments.model, "scripted:conceder"], arguments.out, episodes=8, split="test", max_turns=8
)
if summary["complete"] < summary["episodes"]:
    cause = summary["stopped"] or "; ".join(summary["errors"])
    sys.exit(f"Only {summary['complete']} of {summary['episodes']} episodes are complete: {cause}")

for turn in next(sotopia_env.export(arguments.out))["turns"]:
    print(turn["agent"], repr(turn["text"]), turn.get("move", ""))

model = summary["agents"]["agent_0"]
print("Reward {mean:.2f} (95% interval {low:.2f} to {high:.2f})".format(**model["reward"]))
print("{turns} turns, {illegal_moves} illegal moves, {invalid_turns} unreadable replies".format(**model["turns"]))
