import numpy as np
import pytest
import torch

from sertk.asm.dnn_training import Examples, build_network, export, fit_dnn
from sertk.core.errors import UserError
from sertk.core.settings import DnnSettings
from sertk.nn.dnn import Dnn
from sertk.nn.emotion_loss import EmotionLoss
from sertk.nn.targets import Targets
from tests.support import one_hot


def quadrants(seed, count=400):
    """Tiny, offset vectors whose classes no line separates."""
    points = np.random.default_rng(seed).normal(size=(count, 2))
    return Examples(
        (points / 1000 + 0.01).astype("f4"), one_hot((points.prod(axis=1) > 0).astype(np.int64))
    )


def accuracy(dnn, examples):
    answers = [dnn.probabilities(vector).argmax() for vector in examples.vectors]
    return np.mean(answers == examples.targets.classes)


def test_the_exported_network_equals_torchs():
    network = build_network(5, 3, DnnSettings()).eval()
    centre, vector = np.random.default_rng(0).normal(size=(2, 5)).astype("f4")
    dnn = Dnn.from_tensors(export(network, centre, 0.25).tensors())
    expected = network(torch.from_numpy((vector - centre) / 0.25)).softmax(0).detach()
    assert len(dnn.layers) == 3
    np.testing.assert_allclose(dnn.probabilities(vector), expected, atol=1e-6)


def test_it_learns_and_repeats_itself_exactly():
    first, second = (fit_dnn(quadrants(0), None, DnnSettings(epochs=15), 0)[0] for _ in range(2))
    assert accuracy(first, quadrants(1)) > 0.9
    np.testing.assert_array_equal(first.layers[0][0], second.layers[0][0])


def test_validation_stops_training_and_keeps_the_best_epoch():
    vectors, targets = quadrants(1)
    classes = targets.classes
    rows = np.concatenate([np.flatnonzero(classes == label)[:100] for label in (0, 1)])
    contrary = Examples(vectors[rows], one_hot(1 - classes[rows]))
    dnn, history = fit_dnn(quadrants(0), contrary, DnnSettings(patience=3), 0)
    scores = [epoch.validation_score for epoch in history]
    assert len(scores) < 15
    assert 100 * accuracy(dnn, contrary) == pytest.approx(max(scores))


def test_a_diverging_run_is_stopped():
    with pytest.raises(UserError, match="lower the learning rate"):
        fit_dnn(quadrants(0), None, DnnSettings(learning_rate=1e6), 0)


def test_the_loss_is_torchs_cross_entropy_on_labels_and_on_votes():
    torch.manual_seed(0)
    scores, classes, rows = torch.randn(6, 3), torch.tensor([0, 0, 0, 1, 1, 2]), list(range(6))
    expected = torch.nn.functional.cross_entropy(scores, classes, 1 / classes.bincount())
    assert EmotionLoss(one_hot(classes.numpy()))(scores, rows) == pytest.approx(expected)
    shares = torch.rand(6, 3).softmax(dim=1)
    loss = EmotionLoss(Targets(shares.numpy(), np.zeros((6, 0))), balance_classes=False)
    assert loss(scores, rows) == pytest.approx(torch.nn.functional.cross_entropy(scores, shares))
