from random import Random

import pytest

from fsworkbench.analysis.comparing.description import clusters, describe, normality
from fsworkbench.analysis.comparing.difference import Pair, judge

# Student's sleep data (1908), as in R's `sleep`, raised by 10 so that ratios make sense.
FIRST = [10.7, 8.4, 9.8, 8.8, 9.9, 13.4, 13.7, 10.8, 10.0, 12.0]
SECOND = [11.9, 10.8, 11.1, 10.1, 9.9, 14.4, 15.5, 11.6, 14.6, 13.4]
LOW, HIGH = [98, 99, 100, 101, 102], [116, 117, 118, 119, 120]


def once(values):
    return {1: values}


def test_a_description_agrees_with_r():
    found = describe(FIRST)
    assert (found.n, found.min, found.max) == (10, 8.4, 13.7)
    assert (found.mean, found.q1, found.median, found.q3) == pytest.approx((10.75, 9.825, 10.35, 11.7))
    assert (found.standard_deviation, found.variation) == pytest.approx((1.78901, 1.78901 / 10.75), rel=1e-5)
    assert normality(FIRST) == pytest.approx(0.4079, abs=1e-4)


def test_what_one_repeat_cannot_tell_is_absent():
    assert (describe([5]).standard_deviation, describe([5]).variation, normality([5, 6])) == (None, None, None)


def test_five_repeats_that_do_not_overlap_have_the_exact_p_and_a_t_interval():
    (found,) = judge([Pair(once(HIGH), once(LOW))])
    assert (found.verdict, found.test, found.p) == ("differs", "mann-whitney", pytest.approx(2 / 252))
    # The standard error of the logarithm is sqrt(0.5 / 118² + 0.5 / 100²), and t is 2.317 at 7.8 degrees of freedom.
    assert (found.low, found.ratio, found.high) == pytest.approx((1.1549, 1.18, 1.2056), abs=2e-4)


def test_the_correction_is_benjamini_hochberg_over_the_whole_family():
    even = Pair(once([98.5, 99.5, 100.5, 101.5, 97]), once(LOW))
    assert judge([Pair(once(HIGH), once(LOW)), even, even])[0].corrected_p == pytest.approx(3 * 2 / 252)
    (found,) = judge([Pair(once(HIGH), once(LOW))], untested=9)
    assert (found.verdict, found.corrected_p) == ("too few repeats to tell", pytest.approx(10 * 2 / 252))


def test_an_interval_that_leaves_out_zero_is_never_called_no_difference():
    theirs = {at: [100.0 + 20 * at, 101.0 + 20 * at] for at in range(3)}
    (found,) = judge([Pair({at: [value * 1.06 for value in one] for at, one in theirs.items()}, theirs, True)])
    assert (found.verdict, found.low) == ("too few repeats to tell", pytest.approx(1.06))


def test_rounds_of_one_run_are_pairs_and_show_what_drift_would_hide():
    theirs = {at: [100.0 + 20 * at] for at in range(8)}
    ours = {at: [value * (1.05 + at / 1000)] for at, (value,) in theirs.items()}
    paired, apart = judge([Pair(ours, theirs, interleaved=True)]) + judge([Pair(ours, theirs)])
    assert (paired.verdict, paired.test, paired.p) == ("differs", "signed-rank", pytest.approx(2 / 2**8))
    assert (apart.verdict, apart.test) == ("no clear difference", "mann-whitney")


@pytest.mark.parametrize("repeats", [4, 5, 10, 30])
@pytest.mark.parametrize("shape", ["normal", "skewed", "two clusters", "ties"])
def test_identical_inputs_give_a_false_winner_in_at_most_5_percent(repeats, shape):
    """That holds even before the correction, which then makes them rarer still."""
    rng = Random(f"{repeats} {shape}")
    draw = {
        "normal": lambda: rng.gauss(100, 10),
        "skewed": lambda: rng.lognormvariate(0, 0.8),
        "two clusters": lambda: rng.choice([1, 79]) * rng.uniform(0.9, 1.1),
        "ties": lambda: rng.randint(8, 12),
    }[shape]
    found = judge([Pair(*(once([draw() for _ in range(repeats)]) for _ in "ab")) for _ in range(4000)])
    assert sum(one.p <= 0.05 and not one.low <= 1 <= one.high for one in found) <= 0.05 * len(found)
    assert sum(one.verdict == "differs" for one in found) <= 0.005 * len(found)


def test_the_luck_of_a_build_does_not_make_a_winner():
    rng = Random(1)

    def rounds():
        return {at: [luck + rng.gauss(0, 1) for _ in range(5)] for at in range(3) for luck in [rng.gauss(100, 10)]}

    assert sum(judge([Pair(rounds(), rounds(), True)])[0].verdict == "differs" for _ in range(400)) <= 20


def test_two_clusters_are_found_and_noise_is_not_taken_for_them():
    assert clusters([1.1, 79, 0.9, 80, 77, 1, 78]) == ([0.9, 1, 1.1], [77, 78, 79, 80])
    assert not clusters([100, 101, 99, 100, 102, 10])  # That is an outlier.
    rng = Random(1)
    assert sum(bool(clusters([rng.gauss(100, 10) for _ in range(10)])) for _ in range(1000)) <= 5
