import pytest

from sotopia_env.referential.prompts import read_ranking


@pytest.mark.parametrize(
    ("reply", "ranking"),
    [
        ("B, A, D, C", (1, 0, 3, 2)),
        ("**b > a > d > c**", (1, 0, 3, 2)),
        ("1. Picture C\n2. Picture A\n3. Picture B", (2, 0, 1)),
        ("A has no circle, but D has.\nRanking: D, then B", (3, 1)),
        ("The circle decides it.\n\nC, B, A, D", (2, 1, 0, 3)),
        ("C, C, A, A", (2, 0)),
        ("C", (2,)),
        ("I choose picture C.", (2,)),
        ("A, B, E", None),
        ("A or B", None),
        ("A = B > C", None),
        ("A < B < C < D", None),
        ("A. This is far worse than B.", None),
        ("Perhaps\nA, B\nor else\nB, A", None),
        ("I cannot see any pictures.", None),
        ("", None),
    ],
)
def test_a_ranking_is_read_only_where_it_is_clear(reply, ranking):
    assert read_ranking(reply, 4) == ranking
