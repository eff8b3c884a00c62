"""Each network learns generated data as well on the GPU, in half precision, as on the CPU."""

import itertools
import socket

import numpy as np
import pytest
import torch

from sertk.asr.k2_support import has_k2
from sertk.data.synthesis import write_emotion_corpus
from sertk.nn import distributed, training_loop
from sertk.nn.training_loop import Schedule, Task, adamw, train
from tests.cluster.tiny import SETTINGS
from tests.support import ROOT, config, read_json, read_tsv, sertk


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    write_emotion_corpus(data / "audio", speakers=4, takes=2)
    settings = "--config", config(data, **SETTINGS)
    sertk("prepare-corpus", "folder", data / "audio", data / "corpus")
    sertk("make-folds", *settings, data / "corpus", data / "folds")
    sertk("split-speech", data / "corpus", data / "splits")
    for kind in "mfcc", "spectrogram":
        shard = data / f"{kind}_shard"
        sertk("dump-feats", *settings, "--kind", kind, data / "corpus/shards/1.json", shard)
        sertk("merge-feats", shard, data / kind)
    sertk("compute-cmvn", data / "mfcc", data / "splits", data / "cmvn")
    sertk("train-tokens", data / "splits", data / "tokens")
    sertk("prepare-text", "demo", data / "text")
    return data


def losses(model):
    return [epoch["loss"] for epoch in read_json(model / "training.json")]


def assert_learn_alike(on_cpu, on_gpu, most_left):
    """The devices drop out other units, so only the losses' sizes can agree."""
    assert on_gpu[0] == pytest.approx(on_cpu[0], rel=0.15)
    assert on_cpu[-1] < most_left * on_cpu[0]
    assert on_gpu[-1] < most_left * on_gpu[0]


@pytest.mark.parametrize("loss", ["torch", "k2"] if has_k2() else ["torch"])
def test_the_recogniser(loss, data, on_both, tmp_path):
    def fit(side):
        settings = "--config", data / "settings.yaml", "--set", f"asr_training.loss={loss}"
        inputs = (data / name for name in ("mfcc", "splits", "cmvn", "tokens"))
        sertk("train-asr", *settings, *inputs, tmp_path / side)
        return losses(tmp_path / side)

    assert_learn_alike(*on_both(fit), most_left=0.2)


def test_the_fcn(data, on_both, tmp_path):
    def fit(side):
        fcn = {"width": 0.05, "epochs": 40, "learning_rate": 0.01, "dropout": 0}
        settings = "--config", config(tmp_path, fcn=fcn)
        fold = data / "folds/held/1.tsv"
        sertk("train-system", *settings, "fcn", data / "spectrogram", fold, tmp_path / side)
        return losses(tmp_path / side)

    assert_learn_alike(*on_both(fit), most_left=0.8)


def test_the_tuned_encoder(data, on_both, tmp_path):
    tuning = {"epochs": 15, "learning_rate": 0.01, "dropout": 0, "batch_size": 8}
    chosen = config(tmp_path, tuned_encoder={"name": "generated", "layers": 3}, tuning=tuning)
    sertk("prepare-encoder", "--config", chosen, "tuned_encoder", tmp_path / "encoder")
    encoder, shard = ("--encoder", tmp_path / "encoder"), data / "corpus/shards/1.json"
    sertk("dump-feats", "--kind", "frames", *encoder, shard, tmp_path / "shard")
    sertk("merge-feats", tmp_path / "shard", tmp_path / "frames")

    def fit(side):
        inputs = "tuned_encoder", tmp_path / "frames", data / "folds/held/1.tsv"
        sertk("train-system", "--config", chosen, *encoder, *inputs, tmp_path / side)
        return losses(tmp_path / side)

    assert_learn_alike(*on_both(fit), most_left=0.6)


@pytest.mark.parametrize(
    ("system", "tuned_layers"), [("rnn", 0), ("bilstm", 0), ("ernie", 1), ("ernie_bilstm", 99)]
)
def test_a_text_system(system, tuned_layers, data, on_both, tmp_path):
    def fit(side):
        demo = ROOT / "egs/aishell_sentiment/conf/text_demo.yaml"
        chosen = config(tmp_path, ernie={"tuned_layers": tuned_layers, "noisy_copies": 1})
        model, test = tmp_path / side, tmp_path / f"{side}_test"
        sertk("train-text", "--config", demo, "--config", chosen, system, data / "text", model)
        sertk("predict-text", model, data / "text", test)
        rows = read_tsv(test / "predictions.tsv")
        return np.mean([row["predicted"] == row["reference"] for row in rows])

    assert min(on_both(fit)) > 0.9


def regression_losses(directory=None, dies_at=None):
    """Has no dropout, so the devices differ by rounding alone."""
    torch.manual_seed(0)
    inputs, steps = torch.randn(5, 16, 8), itertools.count()
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
    device = distributed.training_device()
    model.to(device)

    def loss(batch):
        if next(steps) == dies_at:
            raise KeyboardInterrupt
        return (model(batch).float() - batch[:, :1]).square().mean()

    task = Task(lambda _: range(5), lambda number: inputs[number].to(device), loss)
    schedule = Schedule(epochs=4, anneal=True, max_gradient_norm=1)
    history = train(model, adamw([(model, 0.02)], 0.01), task, schedule, directory)
    return [epoch.loss for epoch in history]


@pytest.mark.parametrize("capability", [8, 7], ids=["bfloat16", "float16"])
def test_mixed_precision_and_resuming(capability, on_both, tmp_path, monkeypatch):
    if torch.cuda.is_available():
        capability = min(capability, torch.cuda.get_device_capability()[0])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (capability, 0))
    monkeypatch.setattr(training_loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)

    def fit(side):
        (tmp_path / side).mkdir()
        with pytest.raises(KeyboardInterrupt):
            regression_losses(tmp_path / side, dies_at=7)
        resumed = regression_losses(tmp_path / side)
        assert resumed == pytest.approx(regression_losses(), rel=1e-4)
        return resumed

    on_cpu, on_gpu = on_both(fit)
    assert on_cpu[-1] < on_cpu[0] / 3
    assert on_gpu == pytest.approx(on_cpu, abs=0.15)  # the scaler skips a step that overflows


def test_ddp_with_one_rank(on_both, monkeypatch):
    """By gloo, and by NCCL, which takes only one rank for each GPU."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "RANK": 0, "WORLD_SIZE": 1}
    for library in "GLOO", "NCCL":
        variables[f"{library}_SOCKET_IFNAME"] = socket.if_indextoname(1)
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(distributed.atexit, "register", lambda _: None)

    def join_ranks(device, _):
        return distributed.DdpRanks(device, lambda plan, _: (plan, 1))

    def fit(_):
        alone = regression_losses()
        with monkeypatch.context() as patch:
            patch.setattr(training_loop, "join_ranks", join_ranks)
            together = regression_losses()
        torch.distributed.destroy_process_group()
        assert together == pytest.approx(alone, rel=1e-4)
        return together

    on_cpu, on_gpu = on_both(fit)
    assert on_gpu == pytest.approx(on_cpu, abs=0.15)
