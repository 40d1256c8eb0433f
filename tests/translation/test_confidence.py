from backends import Identity, translate_lines

from dynfact.backends.protocol import Candidate
from dynfact.translation.sentence import with_flags


class Doubting(Identity):
    """It is unsure only of the word for a seal."""

    def answer(self, query):
        log_probs = (-0.1, -0.1, -3.0 if "seal" in query.source else -0.1, -0.1, -0.1, -0.1)
        return [
            Candidate("Die Dichtung ist alt." if "seal" in query.source else "Die Pumpe ist alt.", log_probs=log_probs)
        ]


def confidence(line, **options):
    return translate_lines(Doubting(), [line], **options)[0].confidence


def test_a_term_that_the_user_chose_is_no_reason_for_doubt():
    assert confidence("The seal is old.") < confidence("The pump is old.") - 30
    assert confidence("The seal is old.", glossary={"seal": "Dichtung"}) >= confidence("The pump is old.")


def test_a_segment_has_the_mean_of_its_sentences():
    low, high = confidence("The seal is old."), confidence("The pump is old.")
    assert confidence("The seal is old. The pump is old.") == round((low + high) / 2)


def test_only_the_flag_that_is_mostly_right_leaves_the_confidence_alone():
    assert [with_flags(80, flags) for flags in ([], ["same-as-match"], ["same-as-match", "term"])] == [80, 80, 24]
