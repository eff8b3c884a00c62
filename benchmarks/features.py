"""The front end: from samples in memory, and from files to an archive."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.kaldi import archives_agree, run_kaldi
from benchmarks.speech import RATE, clips, write_files
from benchmarks.timing import Case, Trial
from sertk.cli.main import main
from sertk.core.arrays import Floats
from sertk.core.files import write_json
from sertk.core.settings import MfccSettings
from sertk.core.tables import write_keyed_lines
from sertk.features.mfcc import Mfcc

SECONDS, REPEATS, UNIT = 600, 12, "seconds of audio"
SETTINGS = MfccSettings(frame_length_ms=25, frame_shift_ms=10, mel_bins=40, cepstra=13, deltas=0)
KALDI_OPTIONS = "--dither=0", "--window-type=hamming", "--num-mel-bins=40", "--use-energy=false"


def mfcc_vs_lhotse(trial: Trial) -> Iterator[Case]:
    import lhotse

    peer = lhotse.Mfcc(lhotse.MfccConfig(window_type="hamming", num_filters=40, high_freq=0))
    mfcc, waveforms = Mfcc(SETTINGS), clips(trial.audio, SECONDS * trial.scale)
    seconds = sum(map(len, waveforms)) / RATE

    def in_memory(name: str, waveforms: list[Floats]) -> Case:
        timing = trial.race(
            lambda: [peer.extract(samples, RATE) for samples in waveforms],
            lambda: [mfcc(samples) for samples in waveforms],
            # lhotse pads the edges and floors at another scale, so only the sizes compare.
            agree=lambda a, b: all(abs(len(x) - len(y)) <= 3 for x, y in zip(a, b)),
        )
        return Case(name, seconds, UNIT, timing)

    yield in_memory("clips", waveforms)
    yield in_memory("one recording", [np.concatenate(waveforms)])
    with tempfile.TemporaryDirectory() as scratch:
        files = write_files(Path(scratch), waveforms)
        scp, config, ours = (Path(scratch, name) for name in "sco")
        write_json(config, {"mfcc": SETTINGS})
        write_keyed_lines(scp, ((file.stem, file) for file in files))

        def by_lhotse() -> None:
            with lhotse.NumpyFilesWriter(Path(scratch, "lhotse")) as storage:
                for recording in map(lhotse.Recording.from_file, files):
                    storage.write(recording.id, peer.extract(recording.load_audio(), RATE))

        def by_sertk() -> None:
            ours.unlink(missing_ok=True)
            options = "--config", config, f"scp:{scp}", f"ark:{ours}"
            main(["compute-feats", *map(str, options)], standalone_mode=False)

        timing = trial.race(by_lhotse, by_sertk, agree=lambda *_: ours.exists())
        yield Case("file to disk", seconds, UNIT, timing, counts=False)


def mfcc_to_disk_vs_kaldi(trial: Trial) -> Iterator[Case]:
    """Two whole processes, from WAV clips to an archive, on about one job's share of a corpus."""
    waveforms = clips(trial.audio, SECONDS * trial.scale)
    with tempfile.TemporaryDirectory() as scratch:
        files = write_files(Path(scratch), waveforms) * REPEATS
        scp, config, theirs, ours = (Path(scratch, name) for name in "scto")
        write_json(config, {"mfcc": SETTINGS})
        write_keyed_lines(scp, ((f"u{number:06}", file) for number, file in enumerate(files)))

        def by_sertk() -> None:
            ours.unlink(missing_ok=True)
            arguments = "compute-feats", "--config", config, f"scp:{scp}", f"ark:{ours}"
            subprocess.run([sys.executable, "-m", "sertk", *arguments], check=True)

        timing = trial.race(
            lambda: run_kaldi("compute-mfcc-feats", *KALDI_OPTIONS, f"scp:{scp}", f"ark:{theirs}"),
            by_sertk,
            agree=lambda *_: archives_agree(theirs, ours, 0.05),
            rounds=3,
        )
    seconds = REPEATS * sum(map(len, waveforms)) / RATE
    yield Case("clips", seconds, UNIT, timing._replace(sertk_megabytes=None))
