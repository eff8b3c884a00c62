"""Features from a wav.scp to an archive, in the shape of Kaldi's compute-mfcc-feats."""

from sertk.audio.wav_scp import read_entry, read_wav_scp
from sertk.core.arrays import Floats
from sertk.core.errors import UserError
from sertk.core.parallel import Survivors
from sertk.core.settings import MfccSettings
from sertk.features.archives import WriteTarget, write_archive
from sertk.features.mfcc import Mfcc


def compute_features(rspecifier: str, wspecifier: str, settings: MfccSettings) -> None:
    target = WriteTarget.parse(wspecifier)
    entries, permissive = read_wav_scp(rspecifier)
    mfcc = Mfcc(settings)

    def features(key: str) -> tuple[str, Floats]:
        try:
            return key, mfcc(read_entry(entries[key], settings.sample_rate).clip())
        except UserError as error:
            raise UserError(f"{key}: {error}") from None

    results = Survivors(features, list(entries), "recordings")
    write_archive(target, results)
    if not permissive:
        results.require_all()
