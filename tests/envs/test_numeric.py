import copy
import dataclasses
import pickle
from random import Random

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as zoo

import sotopia_env
from sotopia_env import Character, Game, InputError, Outcome, Scenario, numeric
from sotopia_env.games.bargain import Bargain
from sotopia_env.savoir import SavoirWrapper
from tests.samples import GAMES, party

pytestmark = pytest.mark.filterwarnings("ignore:.*infinity", "ignore:.*is different from the unwrapped version")


@dataclasses.dataclass(frozen=True)
class Dial(Game):
    """One seat sets a dial in secret, and the other says a word."""

    name = "dial"
    secret_moves = frozenset({"set"})

    top: int
    shown: object = None

    @classmethod
    def generate(cls, rng):
        return cls(rng.randint(1, 8), rng.random()).scenario()

    def scenario(self):
        return Scenario("dial", "A dial.", (Character("Ada", "Set it."), Character("Ben", "Talk.")), game=self)

    def start(self):
        return 0

    def moves(self, seat):
        return {"say": {"word": ("up", "down")}} if seat else {"set": {"level": range(self.top + 1)}}

    def play(self, board, seat, move):
        return move.get("level", board)

    def view(self, board, seat):
        return {"shown": self.shown}

    def ending(self, board):
        return "top" if board == self.top else None

    def outcome(self, board):
        return Outcome([5, 5], [board, board])


def single(scenario="bargain", **settings):
    return gymnasium.make("sotopia_env/Social-v0", scenario=scenario, **{"partner": "scripted:random"} | settings)


def begun(scenario, seed=0, **settings):
    env = numeric(sotopia_env.env(scenario), **settings)
    env.reset(seed=seed)
    return env


def play(env, *actions):
    for action in actions:
        env.step(env.encoding.actions.index(action))


def filled(env, agent):
    vector = env.observe(agent)["observation"]
    return {name: value for name, value in zip(env.encoding.columns, vector, strict=True) if value}


def allowed(env, agent):
    return [env.encoding.actions[number] for number in np.flatnonzero(env.observe(agent)["action_mask"])]


@pytest.mark.parametrize("scenario", [*GAMES, "persuade", "commons", Dial])
def test_it_passes_the_conformance_checkers(scenario):
    env = numeric(single(scenario, agent="agent_1"))
    check_env(env)
    zoo.api_test(numeric(sotopia_env.env(scenario), encoding=env.encoding), num_cycles=50)
    zoo.seed_test(lambda: numeric(sotopia_env.env(scenario), encoding=env.encoding), num_cycles=50)


@pytest.mark.parametrize(
    "scenario",
    [
        *GAMES,
        Dial,
        "persuade",
        "split?issues=5",
        "committee?options=6",
        "committee?parties=5&options=6&order=simultaneous",
    ],
)
@pytest.mark.slow
def test_on_unseen_scenarios_the_mask_is_what_the_rules_allow(scenario):
    env, rng = numeric(sotopia_env.env(scenario, "test")), Random(0)
    for seed in range(25):
        env.reset(seed=seed)
        while not env.state().stop_reason:
            mask, plain = env.last()[0]["action_mask"], env.unwrapped.last()[0]
            if env.state().setup.scenario.order != "simultaneous":  # or the move would not be tried yet
                forked, number = env.unwrapped.fork(), rng.randrange(len(mask))
                forked.step(env.encoding.decode(number, plain))
                assert (forked.state().turns[-1].error is None) == bool(mask[number])
            env.step(rng.choice([number for number in np.flatnonzero(mask) if number != 1]))  # all but leaving
        assert all(env.observe(agent) in env.observation_space(agent) for agent in env.agents)


def test_the_longest_agenda_has_columns_although_chance_seldom_makes_it():
    env = begun("committee?options=6")
    play(env, *[action for action in env.encoding.actions if action.startswith("propose")])
    assert {"game.agenda[5].option=school", "game.agenda[5].yes[0]=agent_2"} <= filled(env, "agent_0").keys()


def test_the_columns_hold_the_games_own_numbers():
    env = begun([dataclasses.replace(party(), game=Bargain(low=0, high=200, cost=60, value=150, seller=0))])
    play(env, "offer price=35%")
    assert {name: value for name, value in filled(env, "agent_1").items() if not name.endswith("?")} == {
        "agent=agent_1": 1,
        "game.name=bargain": 1,
        "game.role=buyer": 1,
        "game.limit": 150,
        "game.their_offer": 70,
        "last_move[0].kind=offer": 1,
        "last_move[0].price": 70,
        "move_fields.offer.price.max": 200,
        "present[0]": 1,
        "present[1]": 1,
        "turn": 1,
        "turns_left": 19,
    }
    assert "game.my_offer?" not in filled(env, "agent_1")
    play(env, "offer price=0%")
    assert "game.my_offer?" in filled(env, "agent_1") and "game.my_offer" not in filled(env, "agent_1")
    play(env, "accept")
    assert env.rewards == {"agent_0": 3.5, "agent_1": 8.75}


def test_a_narrow_range_is_listed_and_a_wide_one_is_spaced():
    env = begun([Dial(2).scenario(), Dial(4).scenario()])
    assert allowed(env, "agent_0") == ["pass", "leave", "set level=0", "set level=1", "set level=2"]
    assert allowed(env, "agent_1") == ["pass", "leave", "say word=down", "say word=up"]
    env = begun([Dial(10).scenario()], levels=4)
    plain = env.unwrapped.observe("agent_0")
    assert [env.encoding.decode(number, plain)["move"]["level"] for number in range(4, 8)] == [0, 3, 7, 10]


OTHERS_SECRETS = {
    "bargain": lambda game: {"cost": game.cost + 7} if game.seller else {"value": game.value + 7},
    "split": lambda game: {"values": (game.values[0], (20, 30, 40)), "no_deal": (game.no_deal[0], 1)},
    "mutual_friend": lambda game: {"lists": (game.lists[0], game.lists[1][::-1])},
    "committee": lambda game: {"values": (game.values[0], game.values[1][::-1], game.values[2][::-1])},
}


@pytest.mark.parametrize("name", GAMES)
def test_anothers_private_numbers_change_nothing_that_an_agent_gets(name):
    scenario = sotopia_env.load_scenarios(name)[0]
    game = dataclasses.replace(scenario.game, **OTHERS_SECRETS[name](scenario.game))
    one, other = begun([scenario]), begun([dataclasses.replace(scenario, game=game)])
    for _ in range(2):
        np.testing.assert_equal(one.observe("agent_0"), other.observe("agent_0"))
        assert filled(one, "agent_1") != filled(other, "agent_1")
        action = allowed(one, one.agent_selection)[-1]
        play(one, action)
        play(other, action)


def test_a_secret_move_shows_only_its_kind():
    env = begun([Dial(8).scenario()])
    play(env, "set level=5")
    assert filled(env, "agent_0")["last_move[0].level"] == 5
    assert [name for name in filled(env, "agent_1") if "last_move" in name] == ["last_move[0].kind=set"]


def test_splits_seats_apis_and_turn_limits_share_one_encoding():
    one = numeric(single("committee", split="test", agent="agent_2", max_turns=4))
    assert one.encoding == numeric(sotopia_env.env("committee")).encoding


def test_a_copy_plays_on_alone():
    env = begun("bargain")
    for forked in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        play(forked, "leave")
        assert (forked.last()[2], env.last()[2]) == (True, False)


@pytest.mark.slow
def test_it_wraps_savoir_and_gymnasium_vectorizes_it():
    env = numeric(SavoirWrapper(single(partner="scripted:hardliner"), "scripted:conceder"))
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(np.int64(env.encoding.actions.index("leave")))
    assert (reward, terminated, info["credit"]["turns"]) == (5, True, [0])
    envs = gymnasium.make_vec("sotopia_env/Social-v0", 2, vectorization_mode="sync", wrappers=[numeric])
    assert envs.reset(seed=0)[0]["action_mask"].shape == (2, len(env.encoding.actions))
    assert list(envs.step(np.array([1, 0]))[2]) == [True, False]


@pytest.mark.parametrize("action", [-1, 26, 2.0, True, "accept", np.array([2, 3])], ids=repr)
def test_a_bad_action_is_refused_and_no_step_happens(action):
    env = begun("bargain", probes=5)
    with pytest.raises(InputError, match="whole number from 0 to 25"):
        env.step(action)
    assert not env.state().turns


@pytest.mark.parametrize(
    ("scenario", "settings", "problem"),
    [
        (party(), {}, "'party' is open"),
        ([Dial(1, {1, 2}).scenario()], {}, r"game.shown is \{1, 2\}, which has no numeric form"),
        ([Dial(1, [float("nan")]).scenario()], {}, r"game.shown\[0\] is nan"),
        ([Dial(1, [f"note {n}" for n in range(201)]).scenario()], {}, "over 200 different words"),
        ([Dial(1, dict.fromkeys(range(201), 1)).scenario()], {}, "game.shown has over 200 different keys"),
        ([Dial(10**9).scenario()], {"levels": 10**9}, "the limit is 10,000. Give fewer levels"),
        ("bargain", {"levels": 1}, "levels is 1"),
        ("bargain", {"probes": 0}, "probes is 0"),
        ("bargain", {"encoding": "bargain"}, "of another numeric environment"),
    ],
)
def test_what_cannot_be_encoded_is_refused_at_once(scenario, settings, problem):
    with pytest.raises(InputError, match=problem):
        numeric(sotopia_env.env(scenario), **settings)


@pytest.mark.parametrize(("game", "problem"), [(Dial(2, "new"), "game.shown=new"), (Dial(3), "the move 'set'")])
def test_what_the_survey_missed_is_refused_and_never_dropped(game, problem):
    env = begun([game.scenario()], encoding=begun([Dial(2).scenario()]).encoding)
    with pytest.raises(InputError, match=f"no place for {problem}"):
        env.last()


def test_other_environments_are_refused():
    for env in ("bargain", gymnasium.make("CartPole-v1"), begun("bargain", probes=1)):
        with pytest.raises(InputError, match="takes an environment of sotopia-env"):
            numeric(env)


@pytest.mark.parametrize("game", ["bargain", "commons"])
def test_the_parallel_and_batched_apis_play_the_episode_of_the_aec_api(game):
    def choose(arrays):
        legal = np.flatnonzero(arrays["action_mask"][2:]) + 2
        return legal[int(arrays["observation"].sum()) % len(legal)] if len(legal) else 0

    batched = sotopia_env.numeric(sotopia_env.BatchedEnv(3, game), probes=20)
    observations, episodes = batched.reset(seed=0, episodes=4)
    assert {each["episode"] for each in observations} == {"0", "1", "2"}
    with pytest.raises(InputError, match="one for each observation"):
        batched.step([0])
    while observations:
        observations, ended = batched.step(np.array([*map(choose, observations)]))
        episodes += ended
    assert len(episodes) == 4
    aec = sotopia_env.numeric(sotopia_env.env(game), encoding=batched.encoding)
    parallel = sotopia_env.numeric(sotopia_env.parallel_env(game), encoding=batched.encoding)
    for episode in episodes:
        aec.reset(seed=episode.seed)
        for _ in aec.agent_iter():
            arrays, _, terminated, *_ = aec.last()
            aec.step(None if terminated else choose(arrays))
        seen, infos = parallel.reset(seed=episode.seed)
        while parallel.agents:
            seen, *_, infos = parallel.step({agent: choose(seen[agent]) for agent in seen if infos[agent]["active"]})
        assert aec.unwrapped.episode().turns == parallel.unwrapped.episode().turns == episode.turns


def test_the_parallel_api_conforms():
    env = sotopia_env.numeric(sotopia_env.parallel_env("bargain"))
    zoo.parallel_api_test(env, num_cycles=50)
    assert env.observation_space("agent_0").contains(env.reset(seed=0)[0]["agent_0"])
