"""Answers a question from its text. Each person has a version of the story, and a nested mind is a version of that."""

from dataclasses import dataclass, field, replace

from tests.questions.solver.reading import UnclearError, names, read, read_place, read_story


@dataclass(frozen=True)
class News:
    """A moment at which some people took in that the thing is in a place."""

    place: str
    openly: set[str]
    secretly: set[str] = field(default_factory=set)
    speaker: str | None = None
    """Whoever only said so, and learned nothing by it."""


@dataclass
class Scene:
    inside: set[str] = field(default_factory=set)
    spying: set[str] = field(default_factory=set)
    away: set[str] = field(default_factory=set)
    news: list[News] = field(default_factory=list)
    place: str | None = None

    def follow(self, sentence):
        who, place = sentence.who, sentence.place
        match sentence.meaning:
            case "gather" if not self.inside:
                self.inside = set(names(sentence.people))
            case "leave" if who in self.inside:
                _go(who, self.inside, self.away)
            case "others_leave" if who in self.inside:
                self.away |= self.inside - {who}
                self.inside = {who}
            case "come_back" if who in self.away:
                _go(who, self.away, self.inside)
            case "spy" if who in self.inside:
                _go(who, self.inside, self.spying)
            case "stop_spying" if who in self.spying:
                _go(who, self.spying, self.away)
            case "put" if who in self.inside:
                self.place = place
                self.news.append(News(place, set(self.inside), set(self.spying)))
            case "put_unseen" if self.inside | self.spying <= {who}:
                self.place = place
                self.news.append(News(place, {who}))
            case "convince":
                self.news.append(News(place, {who, sentence.hearer}, speaker=who))
            case "remember":
                self.news.append(News(place, {who}))
            case "really":
                self.place = place
            case "stay" if who in self.inside:
                pass
            case "small_talk" | "idle":
                pass
            case _:
                raise UnclearError(f"cannot happen at this point: {sentence.text}")


def _go(person, origin, destination):
    origin.remove(person)
    destination.add(person)


def version_of(person, news):
    """What the person missed never happened, nobody spied, and whoever convinced them meant it."""
    return [
        replace(each, secretly=set(), speaker=person if each.speaker == person else None)
        for each in news
        if person in each.openly | each.secretly
    ]


def belief(news, *chain):
    """Where the first of the chain thinks that the next thinks, and so on, that the thing is."""
    for person in chain:
        news = version_of(person, news)
    return next((each.place for each in reversed(news) if each.speaker is None), None)


def solve(story, question, options, language):
    sentences, asked = read_story(story, language), read(question, language, "question")
    if len({each.thing for each in [*sentences, asked]} - {""}) != 1:
        raise UnclearError(f"not about one thing: {story} {question}")
    scene = Scene()
    for sentence in sentences:
        scene.follow(sentence)
    if asked.meaning == "where":
        place = belief(scene.news, asked.who, *names(asked.chain))
        fitting = [option for option in options if read_place(option, language) == place]
    else:
        fitting = [option for option in options if _fits(option, asked, scene)]
    if len(fitting) != 1:
        raise UnclearError(f"{len(fitting)} of {options} fit: {story} {question}")
    return fitting[0]


def _fits(person, asked, scene):
    knows = belief(scene.news, person) == scene.place
    supposed = belief(scene.news, asked.who, person)
    thought_to_know = supposed is not None and supposed == belief(scene.news, asked.who)
    return {
        "knows": knows,
        "does_not_know": not knows,
        "thought_to_know": thought_to_know,
        "thought_not_to_know": not thought_to_know,
        "knows_unsuspected": knows and not thought_to_know,
    }[asked.meaning]
