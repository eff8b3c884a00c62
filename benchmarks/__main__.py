"""python -m benchmarks NAME [--json] [--audio DIR]"""

import dataclasses
import json
import os
import platform
from pathlib import Path

import click

# The libraries read this as they load.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

from benchmarks import emotion, engine, features, recogniser
from sertk.core.tables import align

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        engine.decode_vs_hmmlearn,
        engine.estep_vs_hmmlearn,
        engine.gmm_vs_matmul,
        features.mfcc_vs_lhotse,
        emotion.asm_plus_vs_opensmile,
        recogniser.asr_train_vs_plain,
    )
}


@click.command()
@click.argument("name", type=click.Choice([*BENCHMARKS, "all"]))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each benchmark.")
@click.option(
    "--audio",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of recordings to run on, in place of generated speech.",
)
def main(name: str, as_json: bool, audio: Path | None) -> None:
    """Time sertk beside a peer. The ratio is the peer's time over ours, summed over the cases."""
    context = {"input": str(audio or "generated"), "machine": platform.machine(), "threads": 1}
    table: list[list[object]] = [["benchmark", "case", "peer", "sertk", "a second", "ratio"]]
    for chosen in BENCHMARKS if name == "all" else [name]:
        cases = list(BENCHMARKS[chosen](audio))
        ratio = sum(c.peer_seconds for c in cases) / sum(c.sertk_seconds for c in cases)
        details = [
            dataclasses.asdict(c) | {"ratio": c.peer_seconds / c.sertk_seconds} for c in cases
        ]
        if as_json:
            click.echo(json.dumps({"name": chosen, "ratio": ratio, "cases": details, **context}))
        for case in cases:
            rates = [f"{case.amount / s:,.0f}" for s in (case.peer_seconds, case.sertk_seconds)]
            own_ratio = case.peer_seconds / case.sertk_seconds
            table.append([chosen, case.name, *rates, case.unit, f"{own_ratio:.2f}"])
        table.append([chosen, "all", "", "", "", f"{ratio:.2f}"])
    if not as_json:
        click.echo(", ".join(f"{key}: {value}" for key, value in context.items()))
        click.echo(align(table))


main()
