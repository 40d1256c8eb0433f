"""Each shortcut of the text's patterns finds what the long way does."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from dynfact.text import spans
from dynfact.text.values.value import any_of

PIECES = [*"\n\t\\@/<>%{}$`&_▁:;.~#|() s1", "www", "mailto", "com", "amp", "C", "Ab"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_a_text_without_a_sign_has_nothing_to_protect(text):
    for own in (text, f"www.A{text}", f"mailto:{text}", f"a.{text}", f"&{text};", f"{{{text}}}"):
        assert [span for span, _ in spans.protected_spans(own)] == [it.span() for it in spans._PROTECTED.finditer(own)]


@given(st.lists(st.text("ab. ", min_size=1, max_size=4)), st.text("ab. ", max_size=6))
def test_a_pattern_for_words_takes_the_longest_that_what_follows_allows(words, text):
    found = re.match(f"(?:{any_of(words)})(?!b)", text)
    fitting = [word for word in words if text.startswith(word) and not text.startswith(f"{word}b")]
    assert (found and found[0]) == max(fitting, key=len, default=None)
