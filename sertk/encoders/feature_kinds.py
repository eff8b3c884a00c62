"""The --kind of dump-feats and compute-feats. A kind's libraries load only when it is opened."""

from pathlib import Path

from sertk.core.errors import UserError
from sertk.core.settings import MfccSettings
from sertk.features.front_ends import SAMPLE_RATE, FrontEnd, FrontEndPlan, fixed_front_end


def plan_front_end(kind: str, mfcc: MfccSettings, encoder: Path | None) -> FrontEndPlan:
    def open_front_end() -> FrontEnd:
        if encoder and kind == "portable":
            from sertk.encoders.portable import portable_front_end

            return portable_front_end(encoder)
        if encoder:
            from sertk.encoders.prepared_encoder import load_encoder, load_frames, load_states

            if kind == "encoder":
                return load_encoder(encoder)
            return load_states(encoder) if kind == "states" else load_frames(encoder)
        if kind == "mfcc":
            from sertk.features.mfcc import Mfcc

            return Mfcc(mfcc)
        from sertk.features import prosody, spectrogram

        return prosody.Prosody() if kind == "prosody" else spectrogram.speech_spectrogram

    if (kind in ("encoder", "frames", "portable", "states")) != bool(encoder):
        raise UserError("--encoder DIR goes with --kind encoder, frames, portable and states")
    if kind == "mfcc":
        return FrontEndPlan(mfcc, mfcc.sample_rate, [], open_front_end)
    inputs = [encoder] if encoder else []
    return FrontEndPlan(fixed_front_end(kind, encoder), SAMPLE_RATE, inputs, open_front_end)
