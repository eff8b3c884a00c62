"""python -m benchmarks NAME [--json] [--growth] [--avx2] [--audio DIR] [--texts FILE]"""

import dataclasses
import importlib
import json
import os
import platform
import re
from pathlib import Path
from typing import Any

import click

from benchmarks.timing import Case, Trial
from sertk.core.tables import align

# The libraries read these as they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ.update(CUDA_VISIBLE_DEVICES="", TOKENIZERS_PARALLELISM="false")
AVX2_SWITCHES = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_FEATURES": "",
    "NUMBA_CPU_NAME": "haswell",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}

MODULES = {
    "decode_vs_hmmlearn": "engine",
    "estep_vs_hmmlearn": "engine",
    "gmm_vs_kaldi": "kaldi",
    "gmm_vs_matmul": "engine",
    "mfcc_vs_lhotse": "features",
    "mfcc_to_disk_vs_kaldi": "features",
    "asm_plus_vs_opensmile": "emotion",
    "predict_vs_opensmile": "emotion",
    "predict_vs_transformers": "emotion",
    "first_answer_vs_transformers": "start_up",
    "start_vs_torch": "start_up",
    "transcribe_vs_transformers": "words",
    "transcribe_vs_faster_whisper": "words",
    "call_vs_faster_whisper": "words",
    "sentiment_vs_transformers": "sentiment",
    "asr_train_vs_plain": "recogniser",
}
HEADER = [
    "benchmark",
    "case",
    "peer",
    "sertk",
    "a second",
    "ratio",
    "accuracy",
    "MB",
    "10x: time, MB",
]


@click.command()
@click.argument("name", type=click.Choice([*MODULES, "all"]))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each benchmark.")
@click.option("--growth", is_flag=True, help="Also run sertk on a tenth of the input.")
@click.option("--avx2", is_flag=True, help="Hold each library that has a switch for it to AVX2.")
@click.option("--scale", type=click.FloatRange(0.01), default=1.0, help="Of the input's size.")
@click.option(
    "--audio",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of recordings to run on, in place of generated speech.",
)
@click.option("--corpus", help="The reader of that folder, whose labels or words score each side.")
@click.option(
    "--texts",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Reviews in place of generated ones: one a line, with any label after a tab.",
)
def main(
    name: str,
    as_json: bool,
    growth: bool,
    avx2: bool,
    scale: float,
    audio: Path | None,
    corpus: str | None,
    texts: Path | None,
) -> None:
    """Time sertk beside a peer. The ratio is the peer's time over ours, summed over the cases."""
    if corpus and not audio:
        raise click.UsageError("--corpus needs --audio")
    if avx2:
        os.environ.update(AVX2_SWITCHES)
    trial = Trial(audio, corpus, texts, scale)
    context = {"input": str(audio or texts or "generated"), "machine": _processor(), "threads": 1}
    context["held to AVX2"] = avx2
    table: list[list[str]] = [HEADER if growth else HEADER[:-1]]
    for chosen in MODULES if name == "all" else [name]:
        benchmark = getattr(importlib.import_module(f"benchmarks.{MODULES[chosen]}"), chosen)
        try:
            cases = list(benchmark(trial))
        except ModuleNotFoundError as error:
            raise SystemExit(f"{chosen} needs {error.name}; run 'make bench-setup'") from None
        except FileNotFoundError as error:
            if name != "all":
                raise SystemExit(f"{chosen}: {error}") from None
            click.echo(f"skipping {chosen}: {error}", err=True)
            continue
        tenth = dataclasses.replace(trial, scale=scale / 10, with_peer=False)
        tenths = benchmark(tenth) if growth else []
        small = {case.name: case for case in tenths}
        details = [_details(case, small.get(case.name)) for case in cases]
        counted = [case.timing for case in cases if case.counts]
        ratio = sum(t.peer_seconds for t in counted) / sum(t.sertk_seconds for t in counted)
        if as_json:
            click.echo(json.dumps({"name": chosen, "ratio": ratio, "cases": details, **context}))
        table += [[chosen, *_cells(row)][: len(table[0])] for row in details]
        if len(counted) > 1:
            table.append([chosen, "all", "", "", "", f"{ratio:.2f}", "", "", ""][: len(table[0])])
    if not as_json:
        click.echo(", ".join(f"{key}: {value}" for key, value in context.items()))
        click.echo(align(table))


def _details(case: Case, tenth: Case | None) -> dict[str, Any]:
    row = dict(vars(case))
    row |= row.pop("timing")._asdict()
    del row["answers"]
    row["accuracy"] = case.accuracy and case.accuracy._asdict()
    row["ratio"] = case.timing.peer_seconds / case.timing.sertk_seconds
    if tenth and tenth.amount < case.amount:
        # Scaled to exactly ten times, as inputs come in whole utterances.
        slowdown = case.timing.sertk_seconds / tenth.timing.sertk_seconds
        row["time_growth"] = slowdown * 10 * tenth.amount / case.amount
        row["megabytes_at_a_tenth"] = tenth.timing.sertk_megabytes
    return row


def _cells(row: dict[str, Any]) -> list[str]:
    rates = [row["amount"] / row[f"{side}_seconds"] for side in ("peer", "sertk")]
    megabytes, growth = row["sertk_megabytes"] or 0, ""
    if "time_growth" in row:
        growth = f"{row['time_growth']:.1f}x, from {row['megabytes_at_a_tenth'] or 0:.0f}"
    speeds = [f"{rate:,.{0 if rate >= 100 else 1}f}" for rate in rates]
    accuracy = ""
    if scores := row["accuracy"]:
        against = "" if scores["peer"] is None else f", the peer {scores['peer']:.1f}"
        accuracy = f"{scores['measure']} {scores['sertk']:.1f}{against}"
    cells = row["unit"], f"{row['ratio']:.2f}", accuracy, f"{megabytes:.0f}", growth
    return [row["name"], *speeds, *cells]


def _processor() -> str:
    """Its name, and which of the instructions that matter here it has."""
    listing = Path("/proc/cpuinfo")
    text = listing.read_text() if listing.exists() else ""
    names = re.findall(r"model name\s*: (.*)", text) or [platform.machine()]
    flags = re.findall(r"\b(avx2|avx512f|avx(?:512)?_vnni|avx512_bf16|amx_int8)\b", text)
    return " ".join([names[0], *sorted(set(flags))])


main()
