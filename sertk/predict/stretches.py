"""What prediction gives: a result for each stretch of speech, and their summary."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from sertk.data.listeners import DIMENSIONS
from sertk.predict.trouble import speaker_trouble, stretch_troubles
from sertk.scoring.predictions import DECIMALS, rounded

NO_SPEECH, UNCERTAIN, UNLABELLED = "no_speech", "uncertain", "unlabelled"
LEAST_TROUBLE_OF_A_MOMENT = 0.5


class Word(msgspec.Struct, frozen=True):
    word: str
    start: float
    end: float


class Stretch(msgspec.Struct, frozen=True):
    file: str
    channel: int
    start: float
    end: float
    emotion: str  # a label, `uncertain`, `no_speech`, or `unlabelled` from a model of ratings alone
    probs: dict[str, float]  # empty for the last two
    segment: str | None = None  # the name of a segment that was given
    text: str | None = None
    sentiment: str | None = None
    sentiment_probs: dict[str, float] | None = None
    arousal: float | None = None  # both from -1 to 1, if the model has them
    valence: float | None = None
    speaker: str = ""  # the channel's number, unless speakers were told apart or given
    words: list[Word] | None = None
    polarity: str | None = None  # of the sound and the words together
    polarity_probs: dict[str, float] | None = None
    dominance: float | None = None  # as arousal

    @property
    def has_speech(self) -> bool:
        return bool(self.probs) or self.emotion == UNLABELLED


class Moment(msgspec.Struct, frozen=True):
    start: float
    end: float
    trouble: float


class Summary(msgspec.Struct, frozen=True):
    file: str
    channel: int
    stretches: int
    seconds: float  # of speech
    emotion: str  # the answer that lasted longest
    shares: dict[str, float]  # of the seconds, for each answer
    probs: dict[str, float]  # their mean, weighted by duration
    arousal: float | None = None  # likewise
    valence: float | None = None
    speaker: str = ""
    trouble: float | None = 0.0  # from 0 to 1; ratings alone give none
    moments: list[Moment] = []  # those that raised it, in order of time
    dominance: float | None = None


def summarise(stretches: Iterable[Stretch]) -> list[Summary]:
    """One for each speaker of each file."""
    files: dict[str, dict[str, list[Stretch]]] = defaultdict(lambda: defaultdict(list))
    for stretch in stretches:
        files[stretch.file][stretch.speaker or str(stretch.channel)].append(stretch)
    summaries = []
    for file, speakers in files.items():
        rows = [summary_of(file, spoken) for spoken in speakers.values()]
        summaries += sorted(rows, key=lambda row: (row.channel, len(row.speaker), row.speaker))
    return summaries


def summary_of(file: str, stretches: Sequence[Stretch]) -> Summary:
    channel = stretches[0].channel if stretches else 0
    speaker = (stretches[0].speaker if stretches else "") or str(channel)
    spoken = [stretch for stretch in stretches if stretch.has_speech]
    if not spoken:
        return Summary(file, channel, 0, 0.0, NO_SPEECH, {}, {}, speaker=speaker)
    seconds = sum(stretch.end - stretch.start for stretch in spoken)
    shares = dict.fromkeys(spoken[0].probs, 0.0)
    probs = shares.copy()
    dimensions: dict[str, float] = defaultdict(float)
    for stretch in spoken:
        share = (stretch.end - stretch.start) / seconds
        shares[stretch.emotion] = shares.get(stretch.emotion, 0) + share
        for label, value in stretch.probs.items():
            probs[label] += share * value
        for name in DIMENSIONS:
            if (rating := getattr(stretch, name)) is not None:
                dimensions[name] += share * rating
    trouble, moments = _trouble(spoken)
    longest = max(shares, key=shares.__getitem__)
    return Summary(
        file,
        channel,
        len(spoken),
        round(seconds, 3),
        longest,
        rounded(shares),
        rounded(probs),
        rounded(dimensions).get("arousal"),
        rounded(dimensions).get("valence"),
        speaker,
        trouble,
        moments,
        rounded(dimensions).get("dominance"),
    )


def _trouble(spoken: Sequence[Stretch]) -> tuple[float | None, list[Moment]]:
    if not any(stretch.probs or stretch.sentiment_probs for stretch in spoken):
        return None, []
    spoken = sorted(spoken, key=lambda stretch: stretch.start)
    troubles = stretch_troubles([s.probs for s in spoken], [s.sentiment_probs for s in spoken])
    trouble = speaker_trouble(troubles, [stretch.end - stretch.start for stretch in spoken])
    scored = [Moment(s.start, s.end, round(value, DECIMALS)) for s, value in zip(spoken, troubles)]
    moments = [moment for moment in scored if moment.trouble >= LEAST_TROUBLE_OF_A_MOMENT]
    return round(trouble, DECIMALS), moments
