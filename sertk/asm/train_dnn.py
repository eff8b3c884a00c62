"""Step 5: trains the DNN on the LSA vectors, and predicts the fold's held-out parts."""

from pathlib import Path

from sertk.asm.lineage import DNN_FILE, TRAINING_FILE, VECTORS_FILE, read_lineage, select_rows
from sertk.core.files import write_json
from sertk.core.outputs import build
from sertk.core.settings import DnnSettings
from sertk.data.folds import FoldRow, read_fold


def train_dnn(lsa: Path, fold_file: Path, output: Path, settings: DnnSettings, seed: int) -> None:
    def make(partial: Path) -> None:
        import numpy as np

        from sertk.asm.dnn_training import Examples, fit_dnn
        from sertk.core.tensors import write_tensors
        from sertk.emotion.emotion_model import write_fold_tables
        from sertk.features.archives import read_vectors
        from sertk.nn.dnn import activate
        from sertk.nn.targets import Targets, scorable

        def examples(rows: list[FoldRow]) -> Examples:
            return Examples(np.stack(select_rows(vectors, rows, lsa)), Targets.of_rows(rows, fold))

        fold = read_fold(fold_file)
        read_lineage(lsa, fold=fold).write(partial)
        labels, vectors = fold.labels, dict(read_vectors(lsa / VECTORS_FILE))
        validating = scorable(fold.part("valid"), fold)
        validation = examples(validating) if validating else None
        dnn, history = fit_dnn(examples(fold.part("train")), validation, settings, seed)
        write_tensors(partial / DNN_FILE, dnn.tensors())
        write_json(partial / TRAINING_FILE, history)
        held_out = fold.part("valid") + fold.part("test")
        outputs = (
            activate(dnn.scores(v), len(labels)) for v in select_rows(vectors, held_out, lsa)
        )
        write_fold_tables(partial, fold, dict(zip((row.id for row in held_out), outputs)))

    build(output, make, inputs=[lsa, fold_file], settings=[settings, seed])
