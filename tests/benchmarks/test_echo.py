import pytest

from benchmarks.echo import measure


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("[say] What a fine morning it is.", {"Echoes partner": 1, "Echoes itself": 1, "Own words": 0.25}),
        ("[say] (still showing 5 turns left)", {"Echoes game": 1, "Own words": 0}),
        ("[withdraw] No deal is better than a loss.", {"Echoes game": 1, "Has a move": 1, "Deals": 0}),
        ("[pass]", {"Echoes game": 0, "Own words": 0, "Valid": 1, "Has a move": 0}),
    ],
)
def test_echoes_are_told_apart_and_silence_is_not_counted_as_own_words(reply, expected, serve):
    row, _ = measure(f"m@{serve(lambda request: reply).url}", "short", "bargain", "validation", 2, 4)
    assert {column: row[column]["mean"] for column in expected} == expected
