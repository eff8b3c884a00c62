"""Agreement and concordance, against their definitions."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sertk.data.folds import FoldRow
from sertk.scoring.agreement import krippendorff_alpha, score_listeners
from sertk.scoring.concordance import concordance, moments

VOTES = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=6), min_size=1, max_size=12)


@given(VOTES)
def test_alpha_is_that_of_all_pairs_of_votes(items):
    paired = [votes for votes in items if len(votes) > 1]
    pooled = list(itertools.chain(*paired))

    def unlike(votes):
        return sum(a != b for a, b in itertools.permutations(votes, 2)) / (len(votes) - 1)

    expected = 1 - sum(map(unlike, paired)) / unlike(pooled) if len(set(pooled)) > 1 else 1
    assert krippendorff_alpha(map(Counter, items)) == pytest.approx(expected)


@given(VOTES)
def test_each_listener_and_the_system_meet_the_others_majority(items):
    listener, system = [], []
    for votes in items:
        for number, vote in enumerate(votes):
            ranked = Counter(votes[:number] + votes[number + 1 :]).most_common(2)
            if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]):
                listener.append(vote == ranked[0][0])
                system.append(ranked[0][0] == "a")
    rows = [FoldRow("", "s", "", "test", "", votes=Counter(votes)) for votes in items]
    found = score_listeners([(row, "a") for row in rows], list("abc"))
    assert (found.n if found else 0) == len(listener)
    if found:
        assert found.listener["wa"] == pytest.approx(100 * np.mean(listener))
        assert found.system["wa"] == pytest.approx(100 * np.mean(system))


def test_concordance_is_lins_and_its_sums_add_up():
    random = np.random.default_rng(0)
    x = random.normal(3, 1, (50, 2))
    y = 0.6 * x + random.normal(1, 0.5, (50, 2))
    covariance = ((x - x.mean(0)) * (y - y.mean(0))).mean(0)
    expected = 2 * covariance / (x.var(0) + y.var(0) + (x.mean(0) - y.mean(0)) ** 2)
    assert concordance(moments(x[:20], y[:20]) + moments(x[20:], y[20:])) == pytest.approx(expected)
    assert concordance(moments(np.full((5, 1), 3.0), np.full((5, 1), 3.0))) == [0]
