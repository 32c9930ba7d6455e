"""The exact listener. It knows what each generated scene holds, and counts the caption's claims that are true of it."""

from collections.abc import Sequence

from sotopia_env.referential.reading import Features, Mention, Relation, read_caption

Shapes = Sequence[Features]


def exact_scores(caption: str, scenes: Sequence[Shapes]) -> list[int]:
    """A claim that is made again counts once, so that a speaker gains nothing by repeating itself."""
    reading = read_caption(caption)
    mentions = {_gist(mention): mention for mention in reading.mentions}.values()
    relations = {
        (each.axis, each.sign, each.denied, _gist(each.subject), _gist(each.landmark)): each
        for each in reading.relations
    }.values()
    return [
        sum(_mention_score(each, shapes) for each in mentions)
        + sum(_relation_score(each, shapes) for each in relations)
        for shapes in scenes
    ]


def _gist(mention: Mention | None) -> object:
    return mention and (frozenset(mention.features.items()), mention.count, mention.denied)


def _agreement(mention: Mention, shape: Features) -> int:
    return sum(shape[feature] == value for feature, value in mention.features.items())


def _mention_score(mention: Mention, shapes: Shapes) -> int:
    """A point for each feature that the best-fitting shape has. A denial loses one if such a shape is there."""
    best = sorted((_agreement(mention, shape) for shape in shapes), reverse=True)[: mention.count]
    return -(min(best) == len(mention.features)) if mention.denied else sum(best)


def _relation_score(relation: Relation, shapes: Shapes) -> int:
    if not relation.subject or not relation.landmark:
        return 0
    holds = any(
        (int(subject[relation.axis]) - int(landmark[relation.axis])) * relation.sign > 0
        for subject in _referents(relation.subject, shapes)
        for landmark in _referents(relation.landmark, shapes)
    )
    return -holds if relation.denied or relation.subject.denied else int(holds)


def _referents(mention: Mention, shapes: Shapes) -> Shapes:
    """The shapes that fit it best, unless it describes something and none fits at all."""
    best = max(_agreement(mention, shape) for shape in shapes)
    return [shape for shape in shapes if _agreement(mention, shape) == best and (best or not mention.features)]
