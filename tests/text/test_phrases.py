import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from demur.text.phrases import PhraseFinder
from demur.text.tokeniser import as_texts, tokenise


def find(phrases, *texts):
    finder = PhraseFinder(phrases, np.arange(len(phrases)), ["of"])
    found, starts, ends = finder.find(tokenise(as_texts(texts)))
    return [found[start:end] for start, end in zip(starts, ends, strict=True)]


def plain_matches(phrases, words):
    at = 0
    while at < len(words):
        fitting = [each for each in phrases if words[at : at + len(each)] == list(each)]
        longest = max(fitting, key=len, default=None)
        if longest:
            yield phrases.index(longest), at
        at += len(longest or "x")


WORDS = st.sampled_from("abcd")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(WORDS, min_size=1, max_size=3).map(tuple), min_size=1, unique=True),
    st.lists(st.lists(WORDS, max_size=12), max_size=5),
)
def test_it_takes_the_longest_phrase_as_a_plain_search_does(phrases, texts):
    found = find(list(map(" ".join, phrases)), *map(" ".join, texts))
    for words, own in zip(texts, found, strict=True):
        assert own[["phrase", "start"]].tolist() == list(plain_matches(phrases, words))


def test_sentences_end_at_stops_and_lines_but_not_where_a_line_wraps():
    texts = ["A x. A x", "A x;a", "A x\nA", "A x\n- a", "A x\na", "A of\nA", "A x,\nA", "A x. a"]
    sentences = [own["sentence"][-1] for own in find(["a"], *texts)]
    assert sentences == [1, 1, 1, 1, 0, 0, 0, 0]


def test_a_label_is_a_clause_that_ends_in_a_colon_or_a_dash():
    colon, dash, hyphen = find(["a", "b"], "a: b", "a - b", "a-b")
    assert colon["label"].tolist() == dash["label"].tolist() == [True, False]
    assert hyphen["clause"].tolist() == [0, 0]


def test_a_phrase_does_not_cross_a_comma_or_a_plain_full_stop():
    counts = list(map(len, find(["a b"], "a, b", "a. B", "A. B", "a\nb")))
    assert counts == [0, 0, 1, 1]
