"""conf/paper.yaml gives the paper's system on any device, and conf/cpu.yaml a CPU's on any."""

import pytest
import torch

from sertk.core.config import load_settings
from sertk.emotion.fcn_options import fcn_width
from sertk.nn.batching import pad
from sertk.sentiment.ernie_schedules import encoder_schedule
from sertk.sentiment.text_networks import Architecture, Head
from tests.support import ROOT, read_json, run, sertk

EMOTION, SENTIMENT = ROOT / "egs/iemocap_asm", ROOT / "egs/aishell_sentiment"


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize(
    ("name", "width", "schedule"), [("paper", 1, (12, 10, 2e-5)), ("cpu", 0.25, (2, 3, 1e-4))]
)
def test_a_named_config_does_not_depend_on_the_device(name, width, schedule, on_gpu):
    fcn = load_settings([EMOTION / f"conf/{name}.yaml"]).fcn
    ernie = load_settings([SENTIMENT / f"conf/{name}.yaml"]).ernie
    assert fcn_width(fcn, on_gpu) == width
    assert encoder_schedule(ernie, on_gpu)[:3] == schedule


def test_the_papers_bilstm_is_torchs_plain_one_and_its_last_states():
    torch.manual_seed(0)
    head = Head(Architecture("encoder", "bilstm", 5, 3, 4, 0, 512, False, "last"), 2)
    plain = torch.nn.LSTM(5, 3, num_layers=4, bidirectional=True)
    for depth, layer in enumerate(head.layers):
        for side, suffix in (layer.forwards, ""), (layer.backwards, "_reverse"):
            for name, weight in side.named_parameters():
                getattr(plain, f"{name[:-1]}{depth}{suffix}").data = weight.data
    texts = [torch.randn(length, 5) for length in (7, 1, 4)]
    expected = [head.output(plain(text)[1][0][-2:].flatten()) for text in texts]
    torch.testing.assert_close(head(*pad(texts)), torch.stack(expected))


def test_the_papers_text_system_trains_with_nothing_of_ours(tmp_path):
    configs = "--config", SENTIMENT / "conf/paper.yaml", "--set", "ernie.encoder=generated"
    sertk("prepare-text", "demo", tmp_path / "text")
    paths = tmp_path / "text", tmp_path / "model"
    sertk("train-text", *configs, "--set", "ernie.epochs=1", "ernie_bilstm", *paths)
    card = read_json(tmp_path / "model/model.json")
    shape = card["front_end"]["architecture"]
    assert (card["format_version"], card["front_end"]["corrects"]) == (3, False)
    assert (shape["residual_links"], shape["pooling"]) == (False, "last")
    assert read_json(tmp_path / "model/fingerprint.json")["device"] == ""


def test_the_papers_asm_learns_the_demo(tmp_path):
    options = "--corpus", "demo", "--config", EMOTION / "conf/paper.yaml", "--validate"
    run(EMOTION / "run.sh", *options, "--work-dir", tmp_path)
    assert read_json(tmp_path / "exp/asm/metrics.json")["ua"] > 70
