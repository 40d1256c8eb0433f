"""Each repair of a term, on a back end that answers from a script."""

import pytest
import torch
from backends import Identity, translate_lines

from dynfact.backends.protocol import Candidate, Query
from dynfact.terms.glossary import Glossary, Term, TermMatch
from dynfact.text.markup import CodedText
from dynfact.text.stand_ins import IN_BRACKETS, Masked
from dynfact.translation.repairs.terms import TermRepairer
from dynfact.translation.sentence import Sentence

SOURCE, DRAFT, RIGHT = "The tower is old.", "Der Turm ist alt.", "Der Bergfried ist alt."

PAIR = ("en", "gsw")  # Swiss German has no rules of grammar, so no term is simply swapped in


class Scripted(Identity):
    """`script` answers by source, or by source and prefix. Anything else gets the draft. `costs` are losses by text."""

    def __init__(self, script, costs=None):
        super().__init__()
        self.script, self.costs = script, costs or {}

    def answer(self, query):
        texts = self.script.get((query.source, query.prefix) if query.prefix else query.source, DRAFT)
        return [
            text if isinstance(text, Candidate) else Candidate(text)
            for text in ([texts] if isinstance(texts, str) else texts)
        ]

    def losses(self, lessons):
        assert {lesson.query.source for lesson in lessons} == {SOURCE}
        return torch.tensor([self.costs.get(lesson.translation, 10.0) for lesson in lessons])


def repaired(backend, **options):
    (segment,) = translate_lines(backend, [SOURCE], PAIR, **{"glossary": {"tower": "Bergfried"}} | options)
    return segment.text, segment.repairs, segment.flags


def test_a_draft_that_has_the_term_is_left_alone():
    backend = Scripted({SOURCE: "Des Bergfrieds Alter."})
    assert repaired(backend) == ("Des Bergfrieds Alter.", (), ())
    assert backend.seen == [SOURCE]


def test_another_hypothesis_is_taken_without_a_new_search():
    backend = Scripted({SOURCE: [DRAFT, "Ein Turm ist alt.", RIGHT]})
    assert repaired(backend) == (RIGHT, ("reranked",), ())
    assert backend.seen == [SOURCE]


def test_the_term_is_put_into_the_source():
    assert repaired(Scripted({"The Bergfried is old.": RIGHT})) == (RIGHT, ("term-substituted",), ())


def test_the_term_is_forced_at_its_place():
    assert repaired(Scripted({(SOURCE, "Der Bergfried"): RIGHT})) == (RIGHT, ("term-constrained",), ())


def test_two_terms_are_forced_one_after_the_other():
    both = "Der Bergfried ist betagt."
    backend = Scripted({(SOURCE, "Der Bergfried"): RIGHT, (SOURCE, "Der Bergfried ist betagt"): both})
    assert repaired(backend, glossary={"tower": "Bergfried", "old": "betagt"}) == (both, ("term-constrained",), ())


@pytest.mark.parametrize("stand_in", ["X1", "[1]"])
def test_the_term_takes_the_place_of_a_stand_in(stand_in):
    backend = Scripted({f"The {stand_in} is old.": f"Der {stand_in} ist alt."})
    assert repaired(backend) == (RIGHT, ("term-inserted",), ())


def test_a_doubled_stand_in_is_no_repair_and_the_term_is_never_appended():
    assert repaired(Scripted({"The X1 is old.": "X1 X1 ist alt."})) == (DRAFT, (), ("term",))


def test_the_likeliest_for_the_real_source_wins():
    other = "Ein Bergfried ist alt."
    for cheap in (RIGHT, other):
        assert repaired(Scripted({"The Bergfried is old.": [RIGHT, other]}, {cheap: 1.0}))[0] == cheap


def test_a_repair_that_brings_a_fault_or_drops_most_of_the_text_is_refused():
    long = "Der Turm ist, wie ein jeder weiß, schon recht alt."
    script = {SOURCE: long, "The Bergfried is old.": [Candidate(long + " Bergfried", ("loop",)), "Bergfried."]}
    assert repaired(Scripted(script)) == (long, (), ("term",))


def test_repairs_can_be_switched_off():
    assert repaired(Scripted({"The Bergfried is old.": RIGHT}), term_repairs=False) == (DRAFT, (), ("term",))


@pytest.mark.parametrize(
    ("cost", "expected"), [(13.0, Candidate(RIGHT, repairs=("harmonised",))), (15.0, Candidate(DRAFT))]
)
def test_the_documents_earlier_word_is_used_only_if_it_is_nearly_as_likely(cost, expected):
    sentence = Sentence(Masked(CodedText.of([SOURCE]), IN_BRACKETS), Query(SOURCE), candidates=[Candidate(DRAFT)])
    sentence.give_terms([TermMatch(Term("tower", ("Bergfried",), binding=False), 4, 9)])
    TermRepairer(Scripted({}, {RIGHT: cost}), Glossary([], *PAIR)).repair([sentence])
    assert sentence.best == expected


def test_a_plural_is_put_into_the_source_and_preferred_in_the_result():
    class French(Identity):
        def answer(self, query):
            texts = (
                ["Le palier est usé.", "Les paliers sont usés."]
                if "paliers" in query.source
                else ["Les roulements sont usés."]
            )
            return list(map(Candidate, texts))

        def losses(self, lessons):
            return torch.tensor(
                [
                    1.0 if "Les paliers " in lesson.translation else 0.5 if "est" in lesson.translation else 9.0
                    for lesson in lessons
                ]
            )

    (segment,) = translate_lines(French(), ["The bearings are worn."], ("en", "fr"), glossary={"bearing": "palier"})
    assert segment.text == "Les paliers sont usés."


@pytest.mark.parametrize(("draft", "repair"), [("Das Haus", "term-substituted"), ("Das Festung", "term-inflected")])
def test_a_german_term_is_fitted_without_a_search(draft, repair):
    backend = Scripted({SOURCE: f"{draft} ist alt."})
    (segment,) = translate_lines(backend, [SOURCE], glossary={"tower": "Festung"})
    assert (segment.text, segment.repairs, backend.seen) == ("Die Festung ist alt.", (repair,), [SOURCE])


class Obeying(Identity):
    def answer(self, query):
        return "Der Bau ist alt." if "Turm" in query.avoided else DRAFT


def forbidding(backend, tmp_path, **options):
    (tmp_path / "g.csv").write_text("en,de,forbidden\ntower,,Turm\n")
    (segment,) = translate_lines(backend, [SOURCE], glossary=tmp_path / "g.csv", **options)
    return segment.text, segment.repairs, segment.flags


def test_a_forbidden_translation_is_avoided_or_else_flagged(tmp_path):
    assert forbidding(Obeying(), tmp_path) == ("Der Bau ist alt.", ("term-avoided",), ())
    assert forbidding(Scripted({}), tmp_path) == (DRAFT, (), ("forbidden",))
    assert forbidding(Obeying(), tmp_path, term_repairs=False) == (DRAFT, (), ("forbidden",))
