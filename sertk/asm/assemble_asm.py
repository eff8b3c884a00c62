"""Step 6: gathers the units, LSA and the DNN into a model directory."""

import shutil
from pathlib import Path

from sertk.asm.lineage import DNN_FILE, LSA_FILE, UNITS_FILE, read_lineage
from sertk.core.errors import UserError
from sertk.core.model_card import write_card
from sertk.core.outputs import build


def assemble_asm(units: Path, lsa: Path, dnn: Path, output: Path) -> None:
    def make(partial: Path) -> None:
        lineage = read_lineage(units)
        if lineage.mfcc is None:
            raise UserError(
                f"{units}: was trained on a table of unknown origin, so a model could not compute"
                " its features from audio; say what they are with `sertk import-feats`"
            )
        for path in units / UNITS_FILE, lsa / LSA_FILE, dnn / DNN_FILE:
            if read_lineage(path.parent) != lineage:
                raise UserError(f"{path.parent}: was not trained on top of {units}")
            shutil.copyfile(path, partial / path.name)
        for table in dnn.glob("*.tsv"):
            shutil.copyfile(table, partial / table.name)
        write_card(partial, "asm", lineage.labels, lineage.mfcc, scales=lineage.scales)

    build(output, make, inputs=[units, lsa, dnn], settings=None)
