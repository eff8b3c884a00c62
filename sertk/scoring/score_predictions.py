"""The one scorer: predictions.tsv in, metrics.json out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from sertk.core import signatures
from sertk.core.arrays import Doubles, Integers
from sertk.core.errors import UserError
from sertk.core.files import write_json
from sertk.core.outputs import claim_file, record_file
from sertk.core.records import require_current
from sertk.data.folds import Protocol, read_fold, read_protocol
from sertk.scoring import metrics
from sertk.scoring.agreement import score_listeners
from sertk.scoring.answers import Answer, read_tested
from sertk.scoring.concordance import concordance, moments
from sertk.scoring.metrics_file import Metrics, RatingMetrics, Scores, Validated
from sertk.scoring.predictions import VALIDATION_TABLE, read_predictions, validated_model


def score_predictions(folds: Path, table: Path, output: Path) -> Metrics | RatingMetrics:
    claim_file(output, signatures.METRICS, [table])
    result = score(read_tested(folds, table), read_protocol(folds))
    write_json(output, result)
    record_file(output, [folds, table])
    return result


def score_validation(folds: Path, sources: Sequence[Path], output: Path) -> Validated:
    """Pools the folds' validation tables, or those of their models, given in the folds' order."""
    tables = []
    for number, path in enumerate(sources, 1):
        if path.is_dir():
            path = validated_model(path, folds / f"{number}.tsv") / VALIDATION_TABLE
        tables.append(path)
    claim_file(output, signatures.VALIDATION_SCORES, tables)
    require_current(table.parent for table in tables)
    labels = read_protocol(folds).labels
    pairs: list[tuple[str, str]] = []
    rated: list[Answer] = []
    for number, table in enumerate(tables, 1):
        if not table.exists():
            raise UserError(f"{table}: missing, as fold {number} has too few speakers to validate")
        rows, fold = read_predictions(table, labels), read_fold(folds / f"{number}.tsv")
        fold.require_untested((row.id for row in rows), table)
        pairs += ((row.reference, row.predicted) for row in rows if row.reference)
        known = {row.id: row for row in fold.rows if row.ratings}
        rated += ((known[row.id], row) for row in rows if row.id in known and row.ratings)
    result = Validated(n=len(pairs or rated), ccc=_concordances(rated))
    if pairs:
        scores = _scores(metrics.confusion_matrix(pairs, labels))
        result.ua, result.wa, result.macro_f1 = scores.ua, scores.wa, scores.macro_f1
    write_json(output, result)
    return result


def score(answers: Sequence[Answer], protocol: Protocol) -> Metrics | RatingMetrics:
    """An item whose votes tie counts only in the ratings, and beside the listeners."""
    caveats, per_speaker = list(protocol.caveats), any(p.per_speaker for _, p in answers)
    context = protocol.corpus, protocol.description, protocol.generated, caveats, per_speaker
    ccc = _concordances(answers)
    rated = RatingMetrics(ccc, _rating_intervals(answers) if ccc else None, len(answers), *context)
    if not protocol.labels:
        return rated
    labels = protocol.labels
    by_fold = confusions_by(answers, labels, lambda answer: answer[1].fold)
    by_speaker = dict(sorted(confusions_by(answers, labels, speaker_of).items()))
    if not by_fold:
        raise UserError(f"{protocol.corpus}: the votes of every test clip tie")
    pooled = np.sum(list(by_fold.values()), axis=0)
    majority = labels[pooled.sum(axis=1).argmax()]
    always_majority = [(row.label, majority) for row, _ in answers if row.label]
    total, unanswered = _scores(pooled), int(pooled[:, -1].sum())
    if unanswered:
        caveats.append(f"{unanswered} had no words, and count as wrong")
    return Metrics(
        total.ua,
        total.wa,
        total.macro_f1,
        total.n,
        interval_95=metrics.speaker_intervals(np.stack(list(by_speaker.values()))),
        recall={
            label: None if np.isnan(recall) else recall
            for label, recall in zip(labels, metrics.recalls(pooled).tolist())
        },
        labels=labels,
        confusion=pooled[:, :-1].tolist(),
        unanswered=unanswered,
        majority_label=majority,
        majority=_scores(metrics.confusion_matrix(always_majority, labels)),
        folds={name: _scores(matrix) for name, matrix in by_fold.items()},
        speakers={n: _scores(matrix) for n, matrix in by_speaker.items() if matrix.sum() > 1},
        corpus=protocol.corpus,
        protocol=protocol.description,
        generated=protocol.generated,
        caveats=caveats,
        per_speaker=per_speaker,
        ccc=rated.ccc,
        ccc_interval_95=rated.ccc_interval_95,
        listeners=score_listeners([(row, p.predicted) for row, p in answers], labels),
    )


def speaker_of(answer: Answer) -> str:
    return answer[0].speaker


def confusions_by(
    answers: Sequence[Answer], labels: Sequence[str], key: Callable[[Answer], str]
) -> dict[str, Integers]:
    return {
        name: metrics.confusion_matrix(((row.label, p.predicted) for row, p in own), labels)
        for name, own in grouped((answer for answer in answers if answer[0].label), key).items()
    }


def grouped(answers: Iterable[Answer], key: Callable[[Answer], str]) -> dict[str, list[Answer]]:
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer)].append(answer)
    return groups


def rating_moments(answers: Sequence[Answer]) -> Doubles:
    references = np.array([list(row.ratings.values()) for row, _ in answers])
    return moments(references, np.array([[p.ratings[d] for d in r.ratings] for r, p in answers]))


def _concordances(answers: Sequence[Answer]) -> dict[str, float]:
    if not (answers and answers[0][0].ratings):
        return {}
    return dict(zip(answers[0][0].ratings, concordance(rating_moments(answers)).tolist()))


def _rating_intervals(answers: Sequence[Answer]) -> dict[str, tuple[float, float]] | None:
    by_speaker = np.stack([rating_moments(own) for own in grouped(answers, speaker_of).values()])
    dimensions = answers[0][0].ratings
    return metrics.speaker_intervals(by_speaker, lambda s: dict(zip(dimensions, concordance(s).T)))


def _scores(confusion: Integers) -> Scores:
    figures = {name: float(value) for name, value in metrics.summarise(confusion).items()}
    return Scores(**figures, n=int(confusion.sum()))
