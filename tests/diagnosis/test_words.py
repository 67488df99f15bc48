"""The words of the inputs, against plain splitting."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.analysis.factors.lexicon import Lexicon
from workbench.analysis.factors.words import word_field

# Few letters, so that words often share their start, their end or all but one letter.
WORDS = st.text("abж😀", min_size=1, max_size=40)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(WORDS, min_size=1, max_size=30, unique=True), st.data())
def test_a_lexicon_finds_exactly_its_words(known, data):
    near = [change(word) for word in known for change in (lambda w: w + "a", lambda w: w[1:], lambda w: w * 50)]
    words = data.draw(st.lists(st.sampled_from(known + near) | WORDS, max_size=60))
    found = Lexicon(known).codes_in(" ".join(words))
    assert [known[code] for code in found] == [word for word in words if word in known]


def test_a_thousand_words_across_batches():
    rng = np.random.default_rng(3)
    vocabulary = tuple(f"w{number}" for number in range(1000))
    drawn = [[f"w{number}" for number in rng.integers(0, 1500, rng.integers(0, 30))] for _ in range(45)]
    inputs = [", ".join(words).upper() for words in drawn]
    field = word_field([inputs[:16], inputs[16:40], inputs[40:]], 45, vocabulary)
    held = np.array([[word in words for words in drawn] for word in vocabulary])
    assert np.array_equal([field.cases_with(code, 45) for code in range(1000)], held)
    failed, scores = rng.random(45) < 0.3, rng.random(45)
    assert np.allclose(field.totals(failed, scores), [held @ failed.astype(int), held @ scores])
