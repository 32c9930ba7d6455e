"""What one agent can know. An observation is built anew each time, so changing it changes nothing else."""

from typing import Any

from sotopia_env.core.action import INVALID, LEAVE, PASS, SPEAK
from sotopia_env.core.scenario import AGENTS, MAX_AGENTS
from sotopia_env.core.seeds import draw
from sotopia_env.core.state import State

Observation = dict[str, Any]


def observe(state: State, seat: int) -> Observation:
    setup = state.setup
    scenario, game = setup.scenario, setup.scenario.game
    clock = len(state.turns)
    playing = not state.stop_reason and seat in state.present
    return {
        "agent": AGENTS[seat],
        "names": dict(setup.names[seat]),
        "present": [AGENTS[other] for other in _present(state, seat)],
        "briefing": setup.briefings[seat],
        "images": list(scenario.images),
        "language": scenario.language,
        "history": _history(state, seat),
        "turn": clock,
        "turns_left": setup.max_turns - clock,
        "legal_moves": list(game.legal(state.board, seat)) if game and playing else [],
        "move_fields": {
            kind: {
                field: {"min": allowed[0], "max": allowed[-1]} if type(allowed) is range else {"options": list(allowed)}
                for field, allowed in fields.items()
            }
            if fields
            else {}
            for kind, fields in setup.moves[seat].items()
        },
        "game": {"name": game.name, **game.view(state.board if seat in state.present else game.start(), seat)}
        if game
        else {},
        "seed": draw(state.stream, clock * MAX_AGENTS + seat),
    }


def _present(state: State, seat: int) -> tuple[int, ...]:
    """Who is here, as far as `seat` knows: one who left learns nothing more."""
    if seat in state.present:
        return state.present
    last = next(turn for turn in reversed(state.turns) if turn.seat == seat)
    return tuple(other for other in last.present if other != seat)


def _history(state: State, seat: int) -> list[dict[str, Any]]:
    game = state.setup.scenario.game
    secret_moves = game.secret_moves if game else ()
    history = []
    for speaker, clock, kind, text, to, move, error, present, _ in state.turns:
        if speaker != seat:
            if seat not in present:
                break
            error = None
            if kind == INVALID:
                kind = PASS
            elif to and seat not in to:
                # Moves and departures are public, even when the words beside them are not.
                if move is None and kind != LEAVE:
                    continue
                kind, text, to = LEAVE if kind == LEAVE else SPEAK, "", ()
            if move and move["kind"] in secret_moves:
                move = {"kind": move["kind"]}
        history.append(
            {
                "turn": clock,
                "agent": AGENTS[speaker],
                "type": kind,
                "text": text,
                "to": [AGENTS[hearer] for hearer in to] if to else [],
                "move": move and move.copy(),
                "error": error,
            }
        )
    return history
