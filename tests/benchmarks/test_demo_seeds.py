from benchmarks.demo import table


def payoffs(gain):
    def estimate(mean):
        return {"mean": mean, "low": mean - 0.5, "high": mean + 0.5, "n": 200}

    row = {"floor": 3.0, "before": estimate(4), "after": estimate(4 + gain), "expert": 7.0, "gain": estimate(gain)}
    return {"speaker": row | {"gain": estimate(2 * gain)}, "listener": row | {"gain": estimate(0)}, "both": row}


def test_the_table_counts_the_seeds_that_improve_and_those_that_clearly_do():
    text = table({0: payoffs(1.0), 1: payoffs(0.25), 2: payoffs(-0.5)})
    assert "| 0 | 4.00 [3.50, 4.50] | 5.00 [4.50, 5.50] | +1.00 [+0.50, +1.50] | +2.00 " in text
    assert "| mean | 4.00 [4.00, 4.00] | 4.25 [" in text
    assert "2 of 3 seeds improve, and 1 have" in text
