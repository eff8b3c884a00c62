"""Pairs predictions with the test items of the folds, which they must match one to one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sertk.core.errors import UserError, listing
from sertk.core.records import require_current
from sertk.data.folds import FoldRow, read_fold, read_protocol
from sertk.scoring.predictions import Prediction, read_predictions

Answer = tuple[FoldRow, Prediction]
Tested = dict[tuple[str, str], FoldRow]  # by the fold's name and the item's id


def read_tested(folds: Path, table: Path) -> list[Answer]:
    """From a table that holds every test item of the folds, once."""
    require_current([folds, table])
    protocol = read_protocol(folds)
    tested = {}
    for number, name in enumerate(protocol.folds, 1):
        for row in read_fold(folds / f"{number}.tsv").part("test"):
            tested[name, row.id] = row
    return read_answers(table, tested, protocol.labels)


def read_answers(table: Path, tested: Tested, labels: Sequence[str]) -> list[Answer]:
    predictions = read_predictions(table, labels)
    rows = Counter((row.fold, row.id) for row in predictions)
    faults = [
        f"{name} of fold {fold} has no row" for fold, name in tested if (fold, name) not in rows
    ]
    faults += [f"{name} has {count} rows" for (_, name), count in rows.items() if count > 1]
    for row in predictions:
        expected = tested.get((row.fold, row.id))
        if expected is None:
            faults.append(f"{row.id} is not in the test part of fold {row.fold}")
        elif expected.label != row.reference:
            faults.append(f"{row.id} is labelled {expected.label}, not {row.reference}")
        elif lacking := expected.ratings.keys() - row.ratings.keys():
            faults.append(f"{row.id} has no {min(lacking)}")
    if faults:
        raise UserError(listing(f"{table}: does not match the folds:", faults))
    return [(tested[row.fold, row.id], row) for row in predictions]
