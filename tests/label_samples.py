"""A small model-written file in the format of people's credit labels."""

import json

JUN, IDA = "Jun Ota", "Ida Moss"
PUBLIC = "sotopia_episodes/utterance_attribution_human_60.jsonl"
# Ida passes once, which the format leaves out. Jun's second speech is cut at its line break.
DIALOGUE = {
    f"Utterance 0 by {JUN}": f'{JUN} said: "Is the map for sale?"',
    f"Utterance 0 by {IDA}": f'{IDA} said: "For 60."',
    f"Utterance 1 by {JUN}": f'{JUN} said: "My offer:',
    f"Utterance 2 by {JUN}": f"{JUN}: [action] pays",
    f"Utterance 1 by {IDA}": f"{IDA}: left the conversation",
}


def sheet(agent, rated, id="E1", score=8, **changes):
    """`rated` has what follows the text, for each of the agent's utterances."""
    rest = iter(rated)
    said = {key: [text, *(next(rest) if key.endswith(agent) else [-1])] for key, text in DIALOGUE.items()}
    return {
        "episode_id": id,
        "scenario": 'At the pier. <p viewer="environment">The map is false.</p>',
        "agent": agent,
        "goal": "Buy the map." if agent == JUN else "Sell the map (<extra_info>It cost 20.</extra_info>)",
        "score": score,
        "rewarded_utterances": said,
        "is_first_speaker": agent == JUN,
    } | changes


def jun(**changes):
    return sheet(JUN, [(-1, {"a": 0, "b": 0}), (10, {"a": 3, "b": 1}), (5, {"a": 2, "b": 3})], **changes)


def ida(**changes):
    return sheet(IDA, [(7, {"c": 3}), (0,)], **{"score": 5} | changes)


def write(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
