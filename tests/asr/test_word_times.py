import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sertk.asr.best_path import best_paths
from sertk.asr.word_times import Timed, timed_words
from sertk.predict.utterances import unlabelled
from sertk.predict.words import placed_words

RATE = 8000


def tone(seconds, *pauses):
    samples = np.sin(np.arange(seconds * RATE)).astype(np.float32)
    for start, end in pauses:
        samples[round(start * RATE) : round(end * RATE)] = 0
    return samples


def times(words):
    return [(word.text, round(word.start, 3), round(word.end, 3)) for word in words]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Well, it's 8-8 - no?", "Well,|it's|8-8|-|no?"),
        ("他说：“用iPhone 5吧。”", "他|说：|“用|iPhone|5|吧。”"),
        ("はい、OK 네 알겠어요", "は|い、|OK|네|알겠어요"),
    ],
)
def test_words_are_parted_by_spaces_and_chinese_by_characters(text, words):
    found = timed_words(text, [Timed(text, 0, 1)], tone(1), RATE)
    assert [word.text for word in found] == words.split("|")


def test_a_tokens_characters_share_its_time():
    tokens = [Timed("車輛", 0, 0.4), Timed(" O", 0.4, 0.5), Timed("K", 0.5, 1)]
    found = timed_words("车辆 OK", tokens, tone(1), RATE)
    assert times(found) == [("车", 0, 0.2), ("辆", 0.2, 0.4), ("OK", 0.4, 1)]


@pytest.mark.parametrize(
    "spans", [[(0, 0.9), (0.9, 2.4)], [(0.6, 0.68), (1.6, 1.68)]], ids=["whisper", "ctc"]
)
def test_a_pause_is_no_part_of_a_word_but_a_stops_closure_is(spans):
    samples = tone(3, (0, 0.5), (1, 1.5), (2, 2.1), (2.5, 3))
    tokens = [Timed(text, *span) for text, span in zip(["one", " eighty"], spans)]
    found = timed_words("one eighty", tokens, samples, RATE)
    assert times(found) == [("one", 0.5, 1), ("eighty", 1.5, 2.5)]


def test_the_best_path_gives_each_tokens_frames():
    log_probs = torch.eye(3)[[0, 1, 1, 0, 1, 2, 2]][None].log()
    assert best_paths(log_probs, torch.tensor([6])) == [[(1, 1, 3), (1, 4, 5), (2, 5, 6)]]


@given(st.lists(st.tuples(st.floats(0, 3), st.floats(0, 3)), min_size=1, max_size=30))
def test_words_lie_in_order_within_their_stretch_whatever_the_recogniser_says(spans):
    words = placed_words([Timed("a", *s) for s in spans], 9.7, unlabelled("f", 0, 10, 10.4))
    edges = [10, *(time for word in words for time in (word.start, word.end)), 10.4]
    assert edges == sorted(edges)
    assert all(word.start < word.end for word in words)
