"""Each repair of a term, on a back end that answers from a script."""

import re

import numpy as np
import pytest
import torch
from backends import Identity, translate_lines

from dynfact.backends.protocol import Candidate, Query
from dynfact.memory.translation_memory import open_memory
from dynfact.terms.glossary import Glossary, Term, TermMatch
from dynfact.text.markup import CodedText
from dynfact.text.stand_ins import IN_BRACKETS, Masked
from dynfact.translation.repairs.terms import TermRepairer
from dynfact.translation.sentence import Sentence

SOURCE, DRAFT, RIGHT = "The tower is old.", "Der Turm ist alt.", "Der Bergfried ist alt."

PAIR = ("en", "gsw")  # Swiss German has no rules of grammar, so a term is first searched for


class Scripted(Identity):
    """`script` answers by source, or by source and prefix. Anything else gets the draft. `costs` are losses by text."""

    def __init__(self, script, costs=None, attention=0.1):
        """By default, no word is clearly the translation of another."""
        super().__init__()
        self.script, self.costs, self.attention = script, costs or {}, attention

    def answer(self, query):
        texts = self.script.get((query.source, query.prefix) if query.prefix else query.source, DRAFT)
        return [
            text if isinstance(text, Candidate) else Candidate(text)
            for text in ([texts] if isinstance(texts, str) else texts)
        ]

    def align(self, source, target):
        return super().align(source, target) * self.attention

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


def test_a_term_that_the_model_cannot_write_takes_the_place_of_its_own_word():
    backend = Scripted({(SOURCE, "Der Bergfried"): "Der Bergfried der Turm ist alt."}, attention=1)
    assert repaired(backend) == (RIGHT, ("term-substituted",), ())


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
    backend = Scripted({SOURCE: f"{draft} ist alt."}, attention=1)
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


class WordForWord(Identity):
    """Translates by a dictionary of whole sentences, whose words stand in the order of their sources."""

    def __init__(self, answers):
        super().__init__(lambda source: answers.get(source, next(iter(answers.values()))))

    def align(self, source, target):
        weights = np.zeros((len(target), len(source)))
        for ours, theirs in zip(re.finditer(r"\S+", target), re.finditer(r"\S+", source), strict=False):
            weights[slice(*ours.span()), slice(*theirs.span())] = 1 / len(theirs[0])
        return weights

    def losses(self, lessons):
        return torch.ones(len(lessons))


def fitted(source, draft, glossary, **options):
    (segment,) = translate_lines(WordForWord({source: draft}), [source], glossary=glossary, **options)
    return segment.text, segment.flags


def test_a_term_counts_only_where_it_translates_its_source():
    source, draft = "The valve sits beside the tap", "Das Ventil sitzt neben dem Hahn"
    assert fitted(source, draft, {"valve": "Hahn"}) == ("Der Hahn sitzt neben dem Hahn", ())
    assert fitted(source, draft, {"valve": "Hahn"}, term_repairs=False) == (draft, ("term",))
    assert fitted(source, draft, {"tap": "Hahn"}, term_repairs=False) == (draft, ())


@pytest.mark.parametrize(
    ("source", "draft", "glossary", "right"),
    [
        ("We measure I/O today", "Wir messen I/O heute", {"I/O": "E/A"}, "Wir messen E/A heute"),
        ("There is a Q&A", "Es gibt eine F&A", {"Q&A": "Fragerunde"}, "Es gibt eine Fragerunde"),
        ("We had two Q&As", "Wir hatten zwei Q&As", {"Q&A": "Fragerunde"}, "Wir hatten zwei Fragerunden"),
        ("Pay for the caution label", "Zahle für die Achtung Tafel", {"CAUTION": "VORSICHT"}, "Zahle für die VORSICHT-Tafel"),
        ("We keep all traits", "Wir behalten alle Züge", {"trait": "Bezugsmerkmal"}, "Wir behalten alle Bezugsmerkmale"),
        ("Ask Minister Erwin Sellering", "Frag Minister Erwin Sellering", {"minister": "Minister"}, "Frag Minister Erwin Sellering"),
        ("Take the plug-in (beta) now", "Nimm das Plugin (Beta) jetzt", {"plug-in (beta)": "Erweiterung (Test)"}, "Nimm die Erweiterung (Test) jetzt"),
        ("Cautions for the kitchen", "Hinweise für die Küche", {"CAUTION": "VORSICHT"}, "VORSICHT für die Küche"),
        ("We read all warnings", "Wir lesen alle Hinweise", {"WARNING": "WARNUNG"}, "Wir lesen alle WARNUNGEN"),
        ("We read the small print", "Wir lesen die Bedingungen", {"small print": "AGB"}, "Wir lesen die AGB"),
        ("We use Cloud Foundry environments", "Wir nutzen Cloud Foundry Umgebungen", {"environment": "Umgebung"}, "Wir nutzen Cloud-Foundry-Umgebungen"),
    ],
)  # fmt: skip
def test_a_term_is_replaced_whole_and_in_a_form_that_exists(source, draft, glossary, right):
    assert fitted(source, draft, glossary) == (right, ())


def test_a_term_is_fitted_into_the_candidate_that_passes_the_checks():
    source, drafts = "The tower is not old.", ["Die Festung ist alt.", "Das Festung ist nicht alt."]

    class Beam(WordForWord):
        def answer(self, query):
            return list(map(Candidate, drafts))

    (segment,) = translate_lines(Beam({}), [source], glossary={"tower": "Festung"})
    assert (segment.text, segment.flags) == ("Die Festung ist nicht alt.", ())


@pytest.mark.parametrize("draft", ["Wir messen E A", "Wir messen Ein/Aus"])
def test_a_term_needs_its_signs(draft):
    assert fitted("We measure I/O", draft, {"I/O": "E/A"}, term_repairs=False) == (draft, ("term",))


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("The old bridge is seen in Bridge.", ["Bridge"]),
        ("Close the windows.", []),
        ("Windows are made of glass.", []),
        ("Windows is on github.", ["Windows", "github"]),
    ],
)
def test_a_kept_name_does_not_apply_to_the_common_noun(source, names):
    glossary = Glossary([Term(name, (name,)) for name in ("Bridge", "Windows", "GitHub")], "en", "de")
    assert [source[start:end] for _, start, end in glossary.find(source)] == names


@pytest.mark.parametrize("article", ["den", "das"])
def test_the_memory_tells_a_terms_gender(article):
    memory = open_memory([{"Please clean the filter.": f"Sorgen Sie für {article} Sieb."}], ("en", "de"))
    text, _ = fitted("Pay for the filter", "Zahle für die Patrone", {"filter": "Sieb"}, memory=memory)
    assert text == f"Zahle für {article} Sieb"


def test_the_work_on_a_repeated_term_is_bounded():
    def characters_scored(times):
        scored = []

        class Counting(WordForWord):
            def losses(self, lessons):
                scored.extend(len(lesson.translation) for lesson in lessons)
                return super().losses(lessons)

        source = "Open " + " ".join(["valve"] * times)
        translate_lines(Counting({source: source.replace("valve", "Hahn")}), [source], glossary={"valve": "Hahn"})
        return sum(scored)

    assert 0 < characters_scored(60) < 4 * characters_scored(20)
