"""The results of either recipe, from whatever is in exp/: as text, and as a page."""

from collections.abc import Sequence
from pathlib import Path

from sertk.core import signatures
from sertk.core.errors import UserError, listing
from sertk.core.files import read_json, write_json, write_text
from sertk.core.outputs import build, claim_directory, claim_file
from sertk.core.records import require_current
from sertk.core.running_step import current_step
from sertk.core.tables import align
from sertk.report.find_results import Results
from sertk.report.page import Section, Table
from sertk.report.render import render
from sertk.scoring.metrics_file import METRICS_FILE

SECTIONS_FILE = "sections.json"
LAYOUT = 3  # figures of another layout are drawn again


def claim_report(exp: Path) -> None:
    """Refuses to replace what is no earlier report. A sweep asks before its work, too."""
    if (exp / "results.txt").resolve() in current_step().outputs:
        return
    claim_file(exp / "results.txt", signatures.RESULTS, [])
    claim_file(exp / "report.html", signatures.REPORT, [])
    claim_directory(exp / "figures", "report-results")


def report_results(exp: Path, embed_corpus: bool = False, required: Sequence[str] = ()) -> str:
    """Writes results.txt, report.html and figures/, and returns the text.

    A corpus's licence may forbid passing it on, so only `embed_corpus` puts any of it in them.
    """
    claim_report(exp)

    def draw(partial: Path) -> None:
        from sertk.report.sections import Layout

        write_json(partial / SECTIONS_FILE, Layout(found, partial, embed_corpus).sections())

    require_current([exp / system / METRICS_FILE for system in required], check_settings=True)
    found, figures = Results(exp), exp / "figures"
    if not (found.classifiers or found.ratings or found.words):
        problem = f"{exp}: holds no results yet; run the earlier stages first"
        raise UserError(listing(problem, found.left_out))
    build(figures, draw, inputs=found.sources, settings=[LAYOUT, embed_corpus])
    sections = read_json(figures / SECTIONS_FILE, list[Section])
    tables = [_as_text(part) for part in sections[0].parts if isinstance(part, Table)]
    text = "\n\n".join([*tables, *found.left_out])
    write_text(exp / "results.txt", text + "\n")
    scripts = ["players.js"] if embed_corpus else []
    values = {"sections": sections, "warnings": found.left_out, "media": figures}
    render("report.html", exp / "report.html", scripts, **values)
    return text


def _as_text(table: Table) -> str:
    notes = [f"Note: {note}." for note in table.notes]
    return "\n".join(filter(None, [table.title, align(table.rows), table.verdict, *notes]))
