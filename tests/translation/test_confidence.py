import re

import pytest
from backends import Identity, translate_lines

from dynfact import Translator
from dynfact.backends.protocol import Candidate
from dynfact.memory.translation_memory import open_memory
from dynfact.translation.confidence import with_flags

DRAFTS = {
    "The seal is old.": "Die Dichtung ist alt.",
    "The pump is old.": "Die Pumpe ist alt.",
    "The pump in the cellar is very old.": "Die Pumpe im Keller ist sehr alt.",
    "The seal": "Die Dichtung",
    "The seal ring": "Das Dichtungsgummiband",
    "The pump": "Die Pumpe",
    "The old seal": "Die alte Dichtung",
}


class Doubting(Identity):
    """It is unsure only of one word, and cuts all words into pieces of `letters`."""

    def __init__(self, word="Dichtung", letters=20):
        super().__init__()
        self.word, self.letters = word, letters

    def answer(self, query):
        text = DRAFTS[query.source]
        pieces = re.findall(rf" ?\w{{1,{self.letters}}}|\.", text)
        starts = [piece.strip() == self.word[: self.letters] for piece in pieces]
        return [Candidate(text, log_probs=(*(-3.0 if it else -0.001 for it in starts), -0.001), pieces=tuple(pieces))]


def confidence(line, backend=None, **options):
    return translate_lines(backend or Doubting(), [line], **options)[0].confidence


@pytest.mark.parametrize("letters", [3, 20])
@pytest.mark.parametrize("line", ["The seal is old.", "The seal"])
def test_a_term_that_the_user_chose_is_no_reason_for_doubt(line, letters):
    glossary, sure = {"seal": "Dichtung"}, confidence(line, Doubting("Keller", letters))
    assert confidence(line, Doubting("Dichtung", letters)) < sure - 20
    with_term = [confidence(line, Doubting(word, letters), glossary=glossary) for word in ("Dichtung", "Keller")]
    assert with_term[0] == with_term[1] > sure - 10


def test_a_term_does_not_excuse_another_word():
    assert confidence("The old seal", Doubting("alte"), glossary={"seal": "Dichtung"}) < 50


def test_a_term_does_not_excuse_the_rest_of_a_compound():
    sure, unsure = (confidence("The seal ring", Doubting(it, 5), glossary={"seal": "Dichtung"}) for it in ("x", "and"))
    assert unsure < sure - 20


def test_a_word_is_no_safer_for_being_cut_into_many_tokens():
    assert confidence("The seal is old.", Doubting(letters=3)) <= confidence("The seal is old.")


def test_a_sure_label_is_not_doubted_for_being_short():
    assert confidence("The pump") > 90


def test_wording_that_the_memory_has_counts_for_a_translation_and_an_unrelated_memory_for_nothing():
    def with_memory(pairs):
        return confidence("The seal is old.", memory=open_memory([pairs], ("en", "de")))

    sources = ["The seal leaks at night.", "This seal is red, and that is old."]
    same = ["Die Dichtung leckt nachts.", "Diese Dichtung ist rot, und jene ist alt."]
    other = ["Das Siegel leckt nachts.", "Dieses Siegel ist rot, und jenes ist betagt."]
    assert with_memory(dict(zip(sources, other, strict=True))) < with_memory(dict(zip(sources, same, strict=True))) - 20
    assert with_memory({"Go home.": "Geh heim."}) == confidence("The seal is old.")


def test_a_segment_has_the_mean_of_its_sentences_by_their_length():
    low, high = confidence("The seal is old."), confidence("The pump in the cellar is very old.")
    assert (low + high) / 2 < confidence("The seal is old. The pump in the cellar is very old.") < high - 5


def test_only_the_flags_of_lines_that_are_mostly_right_leave_the_confidence_alone():
    flags = [[], ["same-as-match", "changed-word"], ["same-as-match", "term"]]
    assert [with_flags(80, own) for own in flags] == [80, 80, 24]


@pytest.mark.slow
def test_a_label_whose_term_replaced_the_models_word_needs_no_reading():
    translator = Translator("en", "de", model="google-t5/t5-small", glossary={"impeller": "Laufrad"})
    (segment,) = translator.translate(["The impeller"]).segments
    assert segment.text == "Das Laufrad"
    assert segment.confidence > 50
