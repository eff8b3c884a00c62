"""Tiny random Whispers, saved as fine-tuned ones are, against transformers' generate()."""

import json

import numpy as np
import pytest
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel
from transformers.generation import GenerateEncoderDecoderOutput

from sertk.asr.language_choice import Channel, LanguageVotes
from sertk.asr.whisper_alignment import alignment_heads
from sertk.asr.whisper_decoder import DecoderBatch
from sertk.asr.whisper_encoder import PADDING_STATES
from sertk.asr.whisper_transcriber import WhisperTranscriber
from sertk.core.errors import UserError
from sertk.nn.eight_bits import EightBitLinear

RATE = 16000
LANGUAGES = "en", "zh", "de", "ja"
SPECIAL = [
    f"<|{name}|>"
    for name in (
        *("endoftext", "startoftranscript", *LANGUAGES, "translate", "transcribe"),
        *("startofprev", "nospeech", "notimestamps"),
    )
]
NUMBERS = {token: 256 + number for number, token in enumerate(SPECIAL)}
END, START = NUMBERS["<|endoftext|>"], NUMBERS["<|startoftranscript|>"]


def save_whisper(folder, bands=80, english_only=False, width=16):
    """Returns the network, whose generation config is complete."""
    letters = {letter: number for number, letter in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = transformers.WhisperTokenizer(vocab=letters, merges=[])
    tokenizer.add_tokens(SPECIAL, special_tokens=True)
    assert tokenizer.convert_tokens_to_ids(SPECIAL) == list(NUMBERS.values())
    extractor = transformers.WhisperFeatureExtractor(feature_size=bands)
    transformers.WhisperProcessor(extractor, tokenizer).save_pretrained(folder)
    vocabulary = 51_864 if english_only else len(tokenizer) + 1501
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": width}
    shape = transformers.WhisperConfig(
        **{f"{half}_{key}": size for half in ("encoder", "decoder") for key, size in sizes.items()},
        **dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], END),
        decoder_start_token_id=START,
        vocab_size=vocabulary,
        num_mel_bins=bands,
        d_model=width,
        max_target_positions=16,
        init_std=1.2 / width**0.5,
        tie_word_embeddings=False,
    )
    torch.manual_seed(0)
    network = transformers.WhisperForConditionalGeneration(shape).eval()
    # It writes printable ASCII, which outweighs the sum of all timestamps.
    network.proj_out.weight.data[:94] *= 30
    network.proj_out.weight.data[94:] = 0
    network.proj_out.weight.data[START + 1 : START + 1 + len(LANGUAGES)].normal_(std=0.01)
    rules = transformers.GenerationConfig(
        decoder_start_token_id=START, eos_token_id=END, pad_token_id=END, max_length=16
    )
    rules.is_multilingual = not english_only
    rules.no_timestamps_token_id = NUMBERS["<|notimestamps|>"]
    if not english_only:
        rules.lang_to_id = {f"<|{code}|>": NUMBERS[f"<|{code}|>"] for code in LANGUAGES}
        rules.task_to_id = {"transcribe": NUMBERS["<|transcribe|>"]}
    network.generation_config = rules
    network.save_pretrained(folder)
    return network


def noise(seconds):
    return np.random.default_rng(0).normal(0, 0.1, int(seconds * RATE)).astype(np.float32)


def features(folder, samples):
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    options = {"truncation": False, "padding": "longest"} if len(samples) > 30 * RATE else {}
    return extractor(samples, sampling_rate=RATE, return_tensors="pt", **options).input_features


def generated(network, folder, samples, **options):
    is_long = len(samples) > 30 * RATE
    (tokens,) = network.generate(features(folder, samples), return_timestamps=is_long, **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return " ".join(tokenizer.decode(tokens, skip_special_tokens=True).split())


def edit_rules(folder, change):
    path = folder / "generation_config.json"
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("missing", [None, "file", "lang_to_id"])
def test_a_language_can_be_given_whatever_the_checkpoint_lacks(missing, bands, tmp_path):
    network = save_whisper(tmp_path, bands)
    if missing == "file":
        (tmp_path / "generation_config.json").unlink()
    else:
        edit_rules(tmp_path, lambda rules: {k: v for k, v in rules.items() if k != missing})
    segments, texts = [noise(25), noise(30), noise(31)], {}
    for language in "en", "de":
        texts[language] = WhisperTranscriber(str(tmp_path), language).transcribe(segments)
        expected = [
            generated(network, tmp_path, samples, language=language) for samples in segments
        ]
        assert texts[language] == expected
    assert texts["en"] != texts["de"]
    with pytest.raises(UserError, match="knows no language 'xx'"):
        WhisperTranscriber(str(tmp_path), "xx")


def test_auto_detects_as_transformers_does_unless_the_model_names_its_language(tmp_path):
    network, samples = save_whisper(tmp_path), noise(25)
    detected = generated(network, tmp_path, samples, task="transcribe")
    assert WhisperTranscriber(str(tmp_path), "auto").transcribe([samples]) == [detected]
    for language in "german", "english":
        edit_rules(tmp_path, lambda rules, language=language: rules | {"language": language})
        expected = generated(network, tmp_path, samples, language=language)
        assert WhisperTranscriber(str(tmp_path), "auto").transcribe([samples]) == [expected]


@pytest.mark.parametrize("has_rules", [True, False])
def test_an_english_only_model_gets_no_language_token(has_rules, tmp_path):
    network, segments = save_whisper(tmp_path, english_only=True), [noise(25), noise(31)]
    if not has_rules:
        (tmp_path / "generation_config.json").unlink()
    expected = [generated(network, tmp_path, samples) for samples in segments]
    for language in "auto", "en":
        assert WhisperTranscriber(str(tmp_path), language).transcribe(segments) == expected
    with pytest.raises(UserError, match="English-only"):
        WhisperTranscriber(str(tmp_path), "zh")


def test_a_preprocessor_of_other_bands_is_refused(tmp_path):
    save_whisper(tmp_path / "small")
    save_whisper(tmp_path / "large", bands=128).save_pretrained(tmp_path / "small")
    with pytest.raises(UserError, match="takes 128 mel bands"):
        WhisperTranscriber(str(tmp_path / "small"), "en")


@pytest.mark.parametrize(("padding", "tolerance"), [(400, 0.1), (PADDING_STATES, 0.3)])
@torch.no_grad()
def test_thinned_padding_weighs_as_much_as_the_full(padding, tolerance, tmp_path):
    network, samples = save_whisper(tmp_path), noise(1)
    prompt = torch.tensor([[START]])
    expected = network(features(tmp_path, samples), decoder_input_ids=prompt).logits[:, -1]
    thinned = WhisperTranscriber(str(tmp_path), "en")._encoder.encode_with_padding(samples, padding)
    assert len(thinned.states) < 500
    assert thinned.log_counts.exp().sum() == pytest.approx(1500)
    unweighted = thinned._replace(log_counts=0 * thinned.log_counts)
    errors = [
        (DecoderBatch(network, [states]).step([[START]]) - expected).abs().max()
        for states in (thinned, unweighted)
    ]
    assert errors[0] < min(tolerance, errors[1] / 3)


@torch.no_grad()
def test_the_tokens_times_rest_on_the_cross_attention_of_transformers(tmp_path):
    network, samples = save_whisper(tmp_path), noise(30)
    transcriber = WhisperTranscriber(str(tmp_path), "en")
    prompt, aligner = transcriber._prompt("en"), transcriber._aligner
    encoded = [transcriber._encode(part) for part in (samples[::-1].copy(), samples)]
    _, decoded = transcriber._decode(encoded, [prompt] * 2, [99] * 2)
    network.set_attn_implementation("eager")
    given = torch.tensor([prompt + decoded.tokens[:-1]])
    output = network(features(tmp_path, samples), decoder_input_ids=given, output_attentions=True)
    found = GenerateEncoderDecoderOutput(given, cross_attentions=[output.cross_attentions])
    (expected,) = network._extract_token_timestamps(found, aligner.heads, 0.02, 3000, 3)
    starts = [token.start for token in aligner.timed_tokens(*decoded, 30)]
    assert starts == pytest.approx(expected[3:-1].tolist(), abs=0.021)
    assert len(set(starts)) > 3


def test_word_times_change_no_word_of_a_short_or_a_long_segment(tmp_path):
    save_whisper(tmp_path)
    transcriber, segments = WhisperTranscriber(str(tmp_path), "en"), [noise(0.1), noise(31)]
    found = transcriber.transcribe_with_times(segments)
    assert [text for text, _ in found] == transcriber.transcribe(segments)
    assert all(text and [word.text for word in words] == text.split() for text, words in found)


def test_in_eight_bits_neither_its_batch_nor_the_cores_change_a_segment(tmp_path, monkeypatch):
    save_whisper(tmp_path, width=256)
    transcriber = WhisperTranscriber(str(tmp_path), "en")
    assert isinstance(transcriber._network.proj_out, EightBitLinear)
    segments = [noise(seconds) for seconds in (0.5, 3, 1, 31)]
    alone = [transcriber.transcribe_with_times([samples])[0] for samples in segments]
    assert all(text for text, _ in alone)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert transcriber.transcribe_with_times(segments) == alone


def test_a_model_that_lists_no_heads_of_its_own_is_aligned_by_its_upper_half(tmp_path):
    network = save_whisper(tmp_path)
    network.config.decoder_layers = 2
    upper = [(1, 0), (1, 1)]
    for listed, expected in (None, upper), ([[5, 1]], upper), ([[0, 1]], [(0, 1)]):
        network.generation_config.alignment_heads = listed
        assert alignment_heads(network) == expected


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """Makes a transcriber whose decoder spells out a given text for each language."""
    save_whisper(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)

    class Decoder:
        texts = None

        def __init__(self, _network, _encoded, _heads=()):
            self.rows = None

        def step(self, tokens):
            if self.rows is None:
                texts = [self.texts[LANGUAGES[prompt[1] - START - 1]] for prompt in tokens]
                self.rows = [iter(tokenizer.encode(t, add_special_tokens=False)) for t in texts]
            return torch.eye(END + 1)[[next(row, END) for row in self.rows]]

        def queries(self, _segment):
            return torch.zeros(448, 2, 8)

        def keep(self, rows):
            self.rows = [self.rows[row] for row in rows]

    def make(texts, language="auto"):
        Decoder.texts = texts
        monkeypatch.setattr("sertk.asr.whisper_transcriber.DecoderBatch", Decoder)
        transcriber = WhisperTranscriber(str(tmp_path), language)
        transcriber._network.config.max_target_positions = 448
        return transcriber

    return make


def test_chinese_is_simplified_and_japanese_is_left(scripted):
    assert scripted({"zh": "車輛 OK"}, "zh").transcribe([noise(1)]) == ["车辆 OK"]
    assert scripted({"ja": "電車"}, "ja").transcribe([noise(1)]) == ["電車"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("so" + " on" * 200, "so on"),
        ("no no no no no", "no no no no no"),
        ("नमस्ते आप कैसे हैं", "नमस्ते आप कैसे हैं"),  # many tokens a second, but no loop
    ],
)
def test_only_a_loop_is_cut(written, expected, scripted):
    ((text, words),) = scripted({"en": written}, "en").transcribe_with_times([noise(1)])
    assert text == expected
    assert [word.text for word in words] == expected.split()


def test_a_channel_gets_the_language_of_most_of_its_speech(scripted):
    transcriber = scripted({code: code for code in LANGUAGES})
    guesses = {1: "ja", 5: "de", 8: "zh"}  # by seconds
    by_length = {len(transcriber._encode(noise(n)).states): code for n, code in guesses.items()}
    transcriber._detect = lambda segments: [{by_length[len(s.states)]: 1.0} for s in segments]
    votes = LanguageVotes()
    seconds, numbers = [1, 8, 1, 5, 5], [0, 0, 0, 1, 1]
    texts = transcriber.transcribe(list(map(noise, seconds)), [Channel(votes, n) for n in numbers])
    assert texts == ["zh", "zh", "zh", "de", "de"]
    assert transcriber.transcribe([noise(1)], [Channel(votes, 0)]) == ["zh"]
    assert transcriber.transcribe([noise(1)], [Channel(LanguageVotes(), 0)]) == ["ja"]


def test_a_channel_with_one_unclear_word_follows_the_recording():
    votes = LanguageVotes()
    votes.add(0, {"en": 0.9, "ko": 0.1}, seconds=20)
    votes.add(1, {"en": 0.2, "ko": 0.8}, seconds=0.5)
    assert votes.winner(1) == "en"
