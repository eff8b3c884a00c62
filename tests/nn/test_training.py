import itertools
import sys

import pytest
import torch

from sertk.nn import training
from sertk.nn.training import Schedule, Task, Validation, adamw, train
from tests.support import ROOT, run


def trained(directory=None, dies_at=None):
    """A model with dropout and batch norm, whose best validation is in its second epoch of four."""
    torch.manual_seed(0)
    data, steps = torch.randn(5, 8, 3), itertools.count()
    model = torch.nn.Sequential(torch.nn.Linear(3, 6), torch.nn.BatchNorm1d(6), torch.nn.Dropout())

    def loss(batch):
        if next(steps) == dies_at:
            raise KeyboardInterrupt
        return (model(batch) - 1).square().mean()

    def validate():
        return Validation(
            -abs(model[1].num_batches_tracked.item() - 10), model(data[0]).sum().item()
        )

    task = Task(lambda epoch: [(epoch + n) % 5 for n in range(5)], data.__getitem__, loss, validate)
    schedule = Schedule(epochs=4, anneal=True, max_gradient_norm=1)
    history = train(model, adamw([(model, 0.05)], 0.01), task, schedule, directory)
    return model.state_dict(), history, next(steps)


@pytest.mark.parametrize("dies_at", [3, 5, 12, 19])
def test_a_resumed_run_ends_with_the_same_bits(dies_at, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    weights, history, _ = trained()
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path, dies_at)
    resumed_weights, resumed_history, steps = trained(tmp_path)
    assert steps == 20 - dies_at
    assert resumed_history == history
    torch.testing.assert_close(resumed_weights, weights, atol=0, rtol=0)
    assert weights["1.num_batches_tracked"] == 10


def test_the_rate_warms_up_and_falls_to_zero():
    factors = [Schedule(10, anneal=True).rate_factor(epochs) for epochs in (0, 0.5, 1, 5.5, 10)]
    assert factors == pytest.approx([0, 0.5, 1, 0.5, 0])


def test_the_optimiser_takes_torchs_steps():
    def parts():
        torch.manual_seed(0)
        return torch.nn.Linear(3, 4), torch.nn.Linear(4, 1), torch.nn.Linear(2, 2)  # one is unused

    ours, theirs, rates = parts(), parts(), (0.1, 0.02, 0.3)
    groups = [{"params": part.parameters(), "lr": rate} for part, rate in zip(theirs, rates)]
    optimisers = (
        adamw(zip(ours, rates), 0.05),
        torch.optim.AdamW(groups, weight_decay=0.05, fused=True),
    )
    for batch in torch.randn(6, 5, 3):
        for (first, second, _), optimiser in zip((ours, theirs), optimisers):
            optimiser.zero_grad()
            second(first(batch)).square().mean().backward()
            optimiser.step()
    weights = (torch.nn.ModuleList(model).state_dict() for model in (ours, theirs))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_training_does_not_load_the_compiler():
    script = (
        "from tests.nn.test_training import *; trained(); print('torch._dynamo' in sys.modules)"
    )
    assert run(sys.executable, "-c", script, cwd=ROOT).stdout == "False\n"
