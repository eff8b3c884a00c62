"""The table of training against test corpora, where several are pooled."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sertk.core import signatures
from sertk.core.errors import UserError
from sertk.core.files import write_json
from sertk.core.outputs import claim_file, record_file
from sertk.core.records import require_current
from sertk.data.folds import Protocol, read_fold, read_protocol, single_corpus_folds
from sertk.scoring.answers import Answer, read_answers, read_tested
from sertk.scoring.concordance import concordance
from sertk.scoring.metrics import confusion_matrix, summarise
from sertk.scoring.metrics_file import CorpusScores
from sertk.scoring.score_predictions import grouped, rating_moments


def score_corpora(folds: Path, table: Path, singles: Sequence[Path], output: Path) -> CorpusScores:
    """`singles` are the predictions of the folds that train on one corpus, in their order."""
    claim_file(output, signatures.CORPUS_SCORES, [table, *singles])
    protocol, names = read_protocol(folds), single_corpus_folds(folds)
    if not protocol.corpora:
        raise UserError(f"{folds}: is of one corpus; pool several with sertk merge-corpora")
    if len(singles) != len(names):
        raise UserError(f"{folds}: has {len(names)} folds of one corpus, not {len(singles)}")
    require_current(single.parent for single in singles)
    first = "all the others" if protocol.by_corpus else "all, on other speakers"
    trained_on = {first: read_tested(folds, table)}
    for corpus, name, single in zip(protocol.corpora, names, singles):
        rows = {(name, row.id): row for row in read_fold(folds / f"{name}.tsv").part("test")}
        trained_on[f"{corpus} alone"] = read_answers(single, rows, protocol.labels)
    scores = {name: _by_corpus(answers, protocol) for name, answers in trained_on.items()}
    per_speaker = any(prediction.per_speaker for _, prediction in trained_on[first])
    measure = "UA" if protocol.labels else "mean CCC"
    result = CorpusScores(measure, protocol.corpora, scores, per_speaker)
    write_json(output, result)
    record_file(output, [folds, table, *singles])
    return result


def _by_corpus(answers: Sequence[Answer], protocol: Protocol) -> dict[str, float]:
    scored = (answer for answer in answers if answer[0].label or not protocol.labels)
    groups = grouped(scored, lambda answer: answer[0].corpus)

    def score(own: list[Answer]) -> float:
        if not protocol.labels:
            return float(np.mean(concordance(rating_moments(own))))
        pairs = ((row.label, prediction.predicted) for row, prediction in own)
        return float(summarise(confusion_matrix(pairs, protocol.labels))["ua"])

    return {corpus: score(own) for corpus, own in groups.items()}
