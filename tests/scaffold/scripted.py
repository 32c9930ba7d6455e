"""A model whose part in each of the scaffold's calls a test can script."""

import re

from sotopia_env.questions import Question


def asked(request):
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def step_of(request):
    marks = {
        "participants": "List the people",
        "view": "saw, believes",
        "strategy": "give a method",
        "role": "look for",
    }
    return next((step for step, mark in marks.items() if mark in asked(request)), "final")


def whose(request):
    return re.search(r"wants and feels: (.*)\.$", asked(request))[1]


def scripted(**parts):
    """Each part is a reply, or a function of the request."""
    parts = {
        "participants": "Ann, Bo",
        "view": lambda request: f"{whose(request)} noticed clue-{whose(request)}.",
        "strategy": "Follow the eyes of whoever stayed.",
        "role": "Look at when they came back.",
        "final": "A",
    } | parts

    def reply(request):
        part = parts[step_of(request)]
        return part(request) if callable(part) else part

    return reply


def marble(id, story="Ann leaves and Bo moves the marble.", **fields):
    fields = {"options": ("the wicker basket", "the tin drawer"), "answer": "the tin drawer"} | fields
    return Question(id=str(id), story=story, question="Where will Ann look?", **fields)
