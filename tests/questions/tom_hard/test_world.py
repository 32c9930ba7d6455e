import pytest

from sotopia_env.questions.tom_hard.world import World


@pytest.fixture
def world():
    world = World()
    world.enter("ABCD")
    world.happen("box")
    return world


def test_a_chain_believes_what_all_of_it_last_saw_together(world):
    world.leave("A")
    world.happen("bag")
    world.leave("B")
    world.happen("tin")
    beliefs = [world.belief(*chain) for chain in ("A", "B", "C", "CD", "CB", "BC", "DCB", "DCBA", "ADCB")]
    assert beliefs == ["box", "bag", "tin", "tin", "bag", "bag", "bag", "box", "box"]


def test_coming_back_shows_later_moves_and_not_the_missed_one(world):
    world.leave("A")
    world.happen("bag")
    world.enter("A")
    assert world.belief("A") == "box"
    world.happen("tin")
    assert world.belief("A") == world.belief("B", "A") == "tin"


def test_a_spy_sees_the_room_and_the_room_does_not_know(world):
    world.spy("A")
    world.happen("bag")
    assert [world.belief(*chain) for chain in ("A", "AB", "BA", "ABA", "BAC")] == ["bag", "bag", "box", "box", "box"]
    world.leave("A")
    world.happen("tin")
    assert world.belief("A") == "bag"


def test_a_lie_misleads_its_hearer_alone(world):
    world.convince("A", "B", "bag")
    assert [world.belief(*chain) for chain in ("B", "AB", "BA", "A", "C", "CB")] == ["bag"] * 3 + ["box"] * 3
    assert world.fact() == "box" and world.knows("A") and not world.knows("B")


def test_whoever_saw_and_heard_nothing_has_no_belief(world):
    world.happen("cake", topic="tin")
    assert world.belief("E") is None and not world.knows("E")
    assert (world.belief("A"), world.belief("A", topic="tin")) == ("box", "cake")
