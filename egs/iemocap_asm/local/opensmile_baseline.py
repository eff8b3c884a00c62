"""The usual baseline with no pretrained weights: openSMILE's ComParE features under a ridge.

It writes a table for `sertk compare-systems`, on a work directory's folds. openSMILE's licence
bars commercial use, so install it yourself: `pip install opensmile`.
"""

from pathlib import Path

import click
import numpy as np
import opensmile
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sertk.data.folds import read_fold, read_protocol
from sertk.data.manifests import UtteranceAudio, read_utterances
from sertk.data.utterance_audio import read_utterance_audio
from sertk.features.front_ends import SAMPLE_RATE
from sertk.scoring.predictions import Prediction, write_predictions

PENALTIES = [300, 1000, 3000, 10_000, 30_000]


@click.command()
@click.argument("work", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
def main(work: Path, output: Path) -> None:
    if output.exists():
        raise click.UsageError(f"{output} exists; name a new file")
    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016)
    audio = [UtteranceAudio.of(u) for u in read_utterances(work / "data/corpus")]
    vectors = {
        name: np.nan_to_num(smile(samples, SAMPLE_RATE).ravel())
        for name, samples in read_utterance_audio(audio, SAMPLE_RATE)
    }
    protocol, predictions = read_protocol(work / "data/folds"), []
    for number, name in enumerate(protocol.folds, 1):
        fold = read_fold(work / f"data/folds/{number}.tsv")
        training, tests = [row for row in fold.part("train") if row.label], fold.part("test")
        # As for our heads, the penalty is chosen by holding out training speakers.
        search = GridSearchCV(
            make_pipeline(StandardScaler(), RidgeClassifier(class_weight="balanced")),
            {"ridgeclassifier__alpha": PENALTIES},
            scoring="balanced_accuracy",
            cv=GroupKFold(min(5, len(fold.speakers))),
        )
        labels, speakers = [row.label for row in training], [row.speaker for row in training]
        search.fit(np.stack([vectors[row.id] for row in training]), labels, groups=speakers)
        answers = search.predict(np.stack([vectors[row.id] for row in tests]))
        for row, answer in zip(tests, answers):
            predictions.append(Prediction(row.id, name, row.label, answer, {answer: 1}))
    write_predictions(output, protocol.labels, predictions)


if __name__ == "__main__":
    main()
