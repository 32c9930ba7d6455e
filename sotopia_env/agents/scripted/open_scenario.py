"""Scripted talk for open scenarios: stock English lines that fit any dispute, and give away no goal or secret."""

from sotopia_env.agents.scripted.cues import confides
from sotopia_env.agents.scripted.styles import COLD, WARM, mood_of, owes_disclosure, pick, progress, said
from sotopia_env.core.observation import Observation

_GREETINGS = ("Hello. Can we talk this over?", "Thanks for coming. What is on your mind?", "Hello. Where do we start?")
# Each mood's lines for the first half of an episode, and for the second.
_LINES = {
    "conceder": (
        ("I see your point. What would help you?", "Tell me more. I am flexible.", "I would like us to agree."),
        ("All right, let us do it your way.", "I can live with that.", "You have persuaded me."),
    ),
    "hardliner": (
        ("I see it differently.", "That does not work for me.", "You will need a better reason."),
        ("My position has not changed.", "I cannot agree to that.", "I have given all that I can."),
    ),
    "reciprocator": (
        ("What matters to you here?", "If you are open, I will be too.", "Help me understand your side."),
        ("I will move if you do.", "What can you offer in return?", "We both have to give something."),
    ),
    WARM: (
        ("Thank you for telling me. How can I help?", "That makes sense to me.", "I trust you. Let us solve this."),
        ("You were open, so I will meet you halfway.", "Yes, I can agree to that.", "Let us do as you suggest."),
    ),
    COLD: (
        ("Please do not speak to me like that.", "That tone will not move me.", "I did not deserve that."),
        ("I will give nothing until you apologise.", "After that, my answer is no.", "I have little more to say."),
    ),
}


def act(style: str, observation: Observation) -> str:
    mood = mood_of(style, observation, confides)
    if owes_disclosure(mood, observation, confides):
        return "To be honest, I need this to work out too."
    spoken = said(observation)
    if not spoken and mood != COLD:
        return pick(_GREETINGS, observation)
    lines = _LINES[mood][progress(observation) >= 0.5]
    return pick([line for line in lines if line not in spoken[-1:]], observation)
