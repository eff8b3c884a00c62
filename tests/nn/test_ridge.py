import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import zscore
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from sertk.nn import ridge
from sertk.nn.calibration import class_weights, fit_score_weights
from sertk.nn.ridge import Block, fit_ridge
from sertk.nn.targets import Targets
from tests.support import one_hot


def blobs(items, columns, seed=0):
    random = np.random.default_rng(seed)
    classes = random.choice(3, items, p=[0.6, 0.3, 0.1])
    vectors = random.normal(size=(items, columns)) + 0.6 * random.normal(size=(3, columns))[classes]
    scaled = vectors * random.uniform(0.5, 9, columns) + 3
    return scaled.astype(np.float32), classes, [f"s{n % 5}" for n in range(items)]


@pytest.mark.parametrize("shape", [(90, 12), (60, 200)], ids=["primal", "dual"])
@pytest.mark.parametrize("speaker_variance", [0, 0.5])
def test_the_head_and_its_held_out_scores_are_scikit_learns(shape, speaker_variance, monkeypatch):
    """A random effect is a column for each speaker and class, which only training has."""
    monkeypatch.setattr(ridge, "PENALTIES", (0.7,))
    vectors, classes, speakers = blobs(*shape)
    head, held_out = fit_ridge(
        vectors.copy(), one_hot(classes), speakers, [Block(shape[1], 1, True)], speaker_variance
    )
    standard = (vectors - vectors.mean(0)) / vectors.std(0) / np.sqrt(shape[1])

    def oracle(rows):
        targets, weights = np.eye(3)[classes], class_weights(classes)
        cells = (
            np.sqrt(0.7 * speaker_variance)
            * np.eye(15)[3 * (np.arange(len(classes)) % 5) + classes]
        )
        fitted = Ridge(0.7).fit(np.hstack([standard, cells])[rows], targets[rows], weights[rows])
        return fitted.predict(np.hstack([standard, 0 * cells]))

    ours, theirs = np.array([head.probabilities(v) for v in vectors]), oracle(slice(None))
    inverse_temperature = np.median(np.log(ours[:, 0] / ours[:, 1]) / (theirs[:, 0] - theirs[:, 1]))
    assert ours == pytest.approx(softmax(inverse_temperature * theirs, axis=1), abs=1e-3)
    unseen = np.array(speakers) == "s2"
    assert softmax(held_out[unseen], axis=1) == pytest.approx(
        softmax(inverse_temperature * oracle(~unseen)[unseen], axis=1), abs=1e-3
    )


def test_ratings_are_scikit_learns_with_the_shrinkage_undone(monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", (0.7,))
    vectors, _, speakers = blobs(90, 12)
    standard = (vectors - vectors.mean(0)) / vectors.std(0) / np.sqrt(12)
    ratings = standard[:, :2] + np.random.default_rng(1).normal(0.2, 0.3, (90, 2))
    targets = Targets(np.zeros((90, 0)), ratings)
    head, held_out = fit_ridge(vectors.copy(), targets, speakers, [Block(12, 1, True)])
    ours, theirs = np.array([head.scores(v) for v in vectors]), Ridge(0.7).fit(standard, ratings)
    assert zscore(ours) == pytest.approx(zscore(theirs.predict(standard)), abs=1e-3)
    unseen = cross_val_predict(Ridge(0.7), standard, ratings, groups=speakers, cv=GroupKFold(5))
    assert held_out == pytest.approx(ratings.mean(0) + zscore(unseen) * ratings.std(0), abs=1e-3)


def test_constant_columns_and_a_single_speaker_stay_finite():
    vectors, classes, _ = blobs(40, 6)
    vectors[:, 2:] = 1
    blocks = [Block(3, 1, True), Block(3, 1, False)]
    head, held_out = fit_ridge(vectors.copy(), one_hot(classes), ["only"] * 40, blocks)
    assert np.isfinite(held_out).all()
    assert head.probabilities(vectors[0] + 5).sum() == pytest.approx(1)


def test_calibration_recovers_the_true_weights_and_gives_noise_none():
    random = np.random.default_rng(0)
    scores = random.normal(size=(3, 8000, 4))
    classes = (2 * scores[0] + 0.5 * scores[1] + random.gumbel(size=(8000, 4))).argmax(axis=1)
    assert fit_score_weights(scores, classes)[0] == pytest.approx([2, 0.5, 0], abs=0.07)
