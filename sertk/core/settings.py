"""Every setting, with its default and its range. docs/settings.md explains them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Fraction = Annotated[float, Meta(ge=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Iterations = Annotated[int, Meta(ge=1, le=100_000)]
States = Annotated[int, Meta(ge=1, le=64)]
Width = Annotated[int, Meta(ge=1, le=16_384)]
Milliseconds = Annotated[float, Meta(ge=1, le=100)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class CorpusSettings(Section, frozen=True):
    variant: str = ""
    labels: tuple[str, ...] = ()
    encoding: str = "utf-8"
    skip_bad: bool = False
    speaker_per_file: bool = False
    url: str = ""
    md5: str = ""


class FoldSettings(Section, frozen=True):
    count: Annotated[int, Meta(ge=2)] | None = None
    groups: tuple[tuple[str, ...], ...] = ()
    validation: Literal["training_speakers", "held_out_partner"] = "training_speakers"
    refit: bool = True
    tune: bool = False
    shuffle_labels: bool = False


class MfccSettings(Section, frozen=True):
    sample_rate: Annotated[int, Meta(ge=4000, le=96_000)] = 16_000
    frame_length_ms: Milliseconds = 40.0
    frame_shift_ms: Milliseconds = 20.0
    window: Literal["hamming", "hanning", "povey", "rectangular", "blackman"] = "hamming"
    mel_bins: Annotated[int, Meta(ge=3, le=256)] = 40
    cepstra: Annotated[int, Meta(ge=1)] = 20
    deltas: Annotated[int, Meta(ge=0, le=3)] = 2
    subtract_mean: bool = False

    def __post_init__(self) -> None:
        if self.cepstra > self.mel_bins:
            raise ValueError(f"{self.cepstra} cepstra need at least as many mel_bins")

    @property
    def dimension(self) -> int:
        return self.cepstra * (1 + self.deltas)


class InitialUnitSettings(Section, frozen=True):
    per_emotion: States = 3
    gaussians: Annotated[int, Meta(ge=1, le=1024)] = 16
    variance_floor: Annotated[float, Meta(gt=0, le=1)] = 0.01
    max_iterations: Iterations = 20
    tolerance: Annotated[float, Meta(ge=0)] = 0.01


class UnitSettings(Section, frozen=True):
    states: States = 3
    baum_welch_passes: Iterations = 2
    max_rounds: Iterations = 30
    settled_share: Fraction = 0.03


class LsaSettings(Section, frozen=True):
    svd_share: Annotated[float, Meta(gt=0, le=1)] = 0.8


class DnnSettings(Section, frozen=True):
    hidden: tuple[Width, ...] = (256, 256)
    dropout: Fraction = 0.5
    balance_classes: bool = True
    learning_rate: Positive = 0.001
    weight_decay: Fraction = 0.01
    batch_size: Width = 64
    epochs: Iterations = 40
    patience: Iterations = 10


class Settings(Section, frozen=True):
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    corpus: CorpusSettings = CorpusSettings()
    folds: FoldSettings = FoldSettings()
    mfcc: MfccSettings = MfccSettings()
    initial_units: InitialUnitSettings = InitialUnitSettings()
    units: UnitSettings = UnitSettings()
    lsa: LsaSettings = LsaSettings()
    dnn: DnnSettings = DnnSettings()
