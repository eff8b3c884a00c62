"""Scores a saved emotion model on a corpus that it was not trained on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sertk.core.arrays import Doubles, Floats
from sertk.core.errors import UserError, listing
from sertk.core.files import read_json, write_json
from sertk.core.outputs import build
from sertk.core.parallel import ordered_map, progress
from sertk.data.corpus import Utterance
from sertk.data.folds import FoldRow, Protocol
from sertk.data.manifests import UtteranceAudio, read_summary, read_utterances
from sertk.data.utterance_audio import read_utterance_audio
from sertk.emotion.emotion_model import EmotionModel, read_training_hashes
from sertk.emotion.label_names import label_indices
from sertk.emotion.named_model import is_pretrained, open_model
from sertk.emotion.speaker_normalisation import (
    Evidence,
    gather_evidence,
    is_per_speaker,
    normalised_outputs,
)
from sertk.scoring.metrics_file import METRICS_FILE, Metrics
from sertk.scoring.predictions import TEST_TABLE, Prediction, most_probable, write_predictions
from sertk.scoring.score_predictions import score

MOST_NAMED = 10


def score_model(directory: Path, corpus: Path, output: Path) -> Metrics:
    """Has the model choose among the shared labels under equal priors, and leaves out the rest."""
    pretrained = is_pretrained(directory)

    def make(partial: Path) -> None:
        model, utterances = open_model(directory), read_utterances(corpus)
        numbers = label_indices(model.labels)
        kept = {u.id: u for u in utterances if u.label.casefold() in numbers}
        labels = sorted({utterance.label for utterance in kept.values()})
        if len(labels) < 2:
            found = sorted({utterance.label for utterance in utterances})
            raise UserError(
                f"{corpus}: has the labels {found}, and {directory} tells {model.labels};"
                " they must share two or more"
            )
        if not pretrained:
            _refuse_leaks(list(kept.values()), directory, corpus)
        columns = [numbers[label.casefold()] for label in labels]

        def predict(name: str, outputs: Doubles) -> Prediction:
            shared = outputs[columns] + 1e-300
            probs = dict(zip(labels, (shared / shared.sum()).tolist()))
            answer = most_probable(probs)
            return Prediction(name, "1", kept[name].label, answer, probs, {}, is_per_speaker(model))

        outputs = _outputs(model, kept)
        predictions = [predict(name, outputs[name]) for name in kept]
        write_predictions(partial / TEST_TABLE, labels, predictions)
        summary, others = read_summary(corpus), len(utterances) - len(kept)
        caveats = list(summary.caveats)
        if others:
            caveats.append(f"{others} clips of other labels are left out")
        if pretrained:
            caveats.append("the model may have been trained on these clips")
        description = "none, as the model was trained elsewhere"
        protocol = Protocol(summary.name, description, labels, ["1"], summary.generated, caveats)
        rows = (FoldRow(u.id, u.speaker, u.label, "test", u.audio_hash) for u in kept.values())
        write_json(partial / METRICS_FILE, score(list(zip(rows, predictions)), protocol))

    if directory.exists():
        build(output, make, inputs=[directory, corpus], settings=None)
    else:
        build(output, make, inputs=[corpus], settings=str(directory))
    return read_json(output / METRICS_FILE, Metrics)


def _outputs(model: EmotionModel, utterances: Mapping[str, Utterance]) -> dict[str, Doubles]:
    def hear(item: tuple[str, Floats]) -> tuple[str, Evidence]:
        name, samples = item
        return name, gather_evidence(model, samples, utterances[name].text)

    audio = read_utterance_audio(
        list(map(UtteranceAudio.of, utterances.values())), model.sample_rate
    )
    heard = dict(progress(ordered_map(hear, audio), "clips", len(utterances)))
    speakers = [utterances[name].speaker for name in heard]
    return dict(zip(heard, normalised_outputs(model, list(heard.values()), speakers)))


def _refuse_leaks(utterances: Sequence[Utterance], model: Path, corpus: Path) -> None:
    trained_on = read_training_hashes(model)
    leaks = [utterance.id for utterance in utterances if utterance.audio_hash in trained_on]
    if leaks:
        heading = f"{corpus}: refused, as {model} was trained on {len(leaks)} of its clips, such as"
        raise UserError(listing(heading, leaks[:MOST_NAMED]))
