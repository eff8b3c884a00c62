"""Every setting, with its default and its range. docs/settings.md explains them."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

Fraction = Annotated[float, Meta(ge=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Iterations = Annotated[int, Meta(ge=1, le=100_000)]
States = Annotated[int, Meta(ge=1, le=64)]
Width = Annotated[int, Meta(ge=1, le=16_384)]
Milliseconds = Annotated[float, Meta(ge=1, le=100)]
Speeds = tuple[Annotated[float, Meta(ge=0.5, le=2)], ...]
AsmPlusPart = Literal[
    "sequence", "durations", "gaussians", "energy", "pitch", "contours",
    "functionals", "trajectories", "modulation", "covariance",
]  # fmt: skip
Pooling = Literal["mean_max", "last"]
Label = Annotated[str, Meta(pattern=r"\A\S([^\x00-\x1f]*\S)?\Z")]
FusionMember = Annotated[str, Meta(pattern=r"^\w+$")]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class CorpusSettings(Section, frozen=True):
    variant: str = ""
    labels: tuple[str, ...] = ()
    label_map: dict[str, Label] = {}
    votes: bool | None = None
    ratings: bool | None = None
    match_voices: bool = True
    max_utterances: Annotated[int, Meta(ge=1)] | None = None
    encoding: str = "utf-8"
    skip_bad: bool = False
    speaker_per_file: bool = False
    run_commands: bool = False
    url: str = ""
    md5: str = ""


class FoldSettings(Section, frozen=True):
    count: Annotated[int, Meta(ge=2)] | None = None
    groups: tuple[tuple[str, ...], ...] = ()
    validation: Literal["training_speakers", "held_out_partner"] = "training_speakers"
    by_corpus: bool = False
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

    @property
    def frame_seconds(self) -> float:
        """The shift, which is a whole number of samples."""
        return int(self.sample_rate * 0.001 * self.frame_shift_ms) / self.sample_rate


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


class FcnSettings(Section, frozen=True):
    width: Annotated[float, Meta(ge=1 / 64, le=4)] | None = None
    initial_weights: str = ""
    attention_scale: Positive = 0.3
    dropout: Fraction = 0.3
    balance_classes: bool = True
    crop_seconds: Annotated[float, Meta(ge=0.7, le=30)] = 1.5
    learning_rate: Positive = 0.001
    weight_decay: Fraction = 0.01
    batch_size: Width = 16
    epochs: Iterations = 20


class AsmPlusSettings(Section, frozen=True):
    parts: tuple[AsmPlusPart, ...] = get_args(AsmPlusPart)
    units: States = 16
    states: States = 2
    gaussians: Annotated[int, Meta(ge=1, le=64)] = 2

    def __post_init__(self) -> None:
        if not set(self.parts) - {"energy", "pitch"}:
            raise ValueError("parts needs more than energy and pitch")


class EncoderSettings(Section, frozen=True):
    name: str = "openai/whisper-base"
    layers: Annotated[int, Meta(ge=1)] | None = None


class EmotionEncoderSettings(EncoderSettings, frozen=True):
    top_layers: Annotated[int, Meta(ge=1)] | None = None


class TuningSettings(Section, frozen=True):
    epochs: Iterations = 8
    encoder_learning_rate: Positive = 0.0001
    learning_rate: Positive = 0.001
    weight_decay: Fraction = 0.01
    dropout: Fraction = 0.3
    batch_size: Width = 16
    crop_seconds: Annotated[float, Meta(ge=0.5, le=30)] = 6
    time_mask_share: Fraction = 0.2
    feature_mask_share: Fraction = 0.1


class HeadSettings(Section, frozen=True):
    speeds: Speeds = (0.9, 1.1)
    degraded_copies: Annotated[int, Meta(ge=0, le=100)] = 1
    telephone_copy: bool = True
    small_corpus: Annotated[int, Meta(ge=0)] = 2500
    per_speaker: bool = False


class FusionSettings(Section, frozen=True):
    members: Annotated[tuple[FusionMember, ...], Meta(min_length=1)] = ("asm", "fcn")


class AsrSettings(Section, frozen=True):
    blocks: Annotated[int, Meta(ge=0, le=8)] = 3
    maps: Width = 64
    gru_layers: Annotated[int, Meta(ge=0, le=8)] = 1
    gru_width: Width = 768
    dropout: Fraction = 0.2


class AsrTrainingSettings(Section, frozen=True):
    epochs: Iterations | None = 30
    learning_rate: Positive = 0.001
    weight_decay: Fraction = 0.01
    batch_seconds: Positive | None = None
    speeds: Speeds = (0.9, 1.1)
    time_mask_share: Fraction = 0.1
    feature_mask_share: Fraction = 0.15
    loss: Literal["auto", "k2", "torch"] = "auto"


class TokenSettings(Section, frozen=True):
    kind: Literal["auto", "char", "word", "bpe"] = "auto"
    bpe_size: Annotated[int, Meta(ge=8, le=100_000)] = 500


class DecodingSettings(Section, frozen=True):
    method: Literal["auto", "lattice", "beam", "greedy"] = "auto"
    lm_order: Annotated[int, Meta(ge=0, le=6)] = 0
    arpa: str = ""
    lm_weight: Positive = 0.4
    blank_penalty: Annotated[float, Meta(ge=0, le=100)] | None = None
    beam: Positive = 12.0
    tokens_per_frame: Width = 10


class TextSettings(Section, frozen=True):
    validation_share: Annotated[float, Meta(gt=0, le=0.5)] = 0.1
    max_tokens: Annotated[int, Meta(ge=8, le=8192)] = 512
    batch_size: Width = 32
    training_error_rate: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    test_error_rates: tuple[Annotated[float, Meta(ge=0, le=1)], ...] = (0, 0.1, 0.187, 0.3, 0.4)


class ErnieSettings(Section, frozen=True):
    """What is None depends on whether there is a GPU."""

    encoder: str = "nghuyong/ernie-1.0-base-zh"
    tuned_layers: Annotated[int, Meta(ge=0)] | None = None
    epochs: Iterations | None = None
    encoder_learning_rate: Positive | None = None
    noisy_copies: Width | None = None
    learning_rate: Positive = 0.001
    weight_decay: Fraction = 0.01
    anneal: bool = True
    lstm_layers: Annotated[int, Meta(ge=1, le=8)] = 4
    lstm_width: Width = 128
    residual_links: bool = True
    pooling: Pooling = "mean_max"
    correct_sound_alikes: bool = False
    dropout: Fraction = 0.1


class BaselineSettings(Section, frozen=True):
    embedding_width: Width = 128
    width: Width = 128
    dropout: Fraction = 0.4
    epochs: Iterations = 10
    learning_rate: Positive = 0.003
    noisy_copies: Width = 5


class CascadeSettings(Section, frozen=True):
    clips_per_class: Annotated[int, Meta(ge=1)] = 800
    positive: tuple[str, ...] = ("positive", "happy")
    negative: tuple[str, ...] = ("negative", "angry", "sad", "fearful")
    recogniser: str = ""
    language: str = "zh"


class Settings(Section, frozen=True):
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 0
    corpus: CorpusSettings = CorpusSettings()
    folds: FoldSettings = FoldSettings()
    mfcc: MfccSettings = MfccSettings()
    initial_units: InitialUnitSettings = InitialUnitSettings()
    units: UnitSettings = UnitSettings()
    lsa: LsaSettings = LsaSettings()
    dnn: DnnSettings = DnnSettings()
    fcn: FcnSettings = FcnSettings()
    asm_plus: AsmPlusSettings = AsmPlusSettings()
    encoder: EmotionEncoderSettings = EmotionEncoderSettings()
    large_encoder: EmotionEncoderSettings = EmotionEncoderSettings("openai/whisper-small")
    turbo_encoder: EmotionEncoderSettings = EmotionEncoderSettings(
        "openai/whisper-large-v3-turbo", layers=24, top_layers=8
    )
    tuned_encoder: EmotionEncoderSettings = EmotionEncoderSettings(top_layers=2)
    tuning: TuningSettings = TuningSettings()
    portable: EncoderSettings = EncoderSettings("openai/whisper-small")
    head: HeadSettings = HeadSettings()
    fusion: FusionSettings = FusionSettings()
    best: FusionSettings = FusionSettings(("asm_plus", "encoder", "large_encoder"))
    tokens: TokenSettings = TokenSettings()
    asr: AsrSettings = AsrSettings()
    asr_training: AsrTrainingSettings = AsrTrainingSettings()
    asr_encoder: EncoderSettings = EncoderSettings("openai/whisper-small")
    asr_head: AsrSettings = AsrSettings(blocks=0, gru_width=128, dropout=0.1)
    asr_head_training: AsrTrainingSettings = AsrTrainingSettings(
        epochs=None,
        learning_rate=0.002,
        batch_seconds=40,
        speeds=(),
        time_mask_share=0,
        feature_mask_share=0,
    )
    decoding: DecodingSettings = DecodingSettings()
    text: TextSettings = TextSettings()
    ernie: ErnieSettings = ErnieSettings()
    baselines: BaselineSettings = BaselineSettings()
    cascade: CascadeSettings = CascadeSettings()
