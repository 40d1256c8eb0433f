"""Sentences, protected spans, tags and repairs, on back ends whose faults are known."""

import re

import pytest
from backends import Identity, Reversing, Rot13, translate_lines
from hypothesis import given
from hypothesis import strategies as st

from dynfact.backends.protocol import Candidate, Query, Settled
from dynfact.checks.amounts import lost_amounts
from dynfact.memory.translation_memory import open_memory


def run(backend, line, *pair, **options):
    (segment,) = translate_lines(backend, [line], *pair, **options)
    return segment.text, segment.flags, segment.repairs


def read_by_model(line, **options):
    run(backend := Identity(), line, **options)
    return backend.seen


@pytest.mark.parametrize(
    ("line", "sentences"),
    [
        ("Anna left. Dr. Roth stayed. It rained.", ["Anna left.", "Dr. Roth stayed.", "It rained."]),
        ("It costs 3.50 in the U.S. today, e.g. here.", ["It costs 3.50 in the U.S. today, e.g. here."]),
        ('"Go. Now," he said. "Why?" she asked.', ["Go.", 'Now," he said.', '"Why?" she asked.']),
        ("  - Buy milk 😀 ", ["Buy milk"]),
        ("2. Open\tClose\\nQuit", ["Open", "Close", "Quit"]),
        ("Lukasz met Łukasz and Wałęsa.", ["Lukasz met [1] and Walesa."]),
        ("See [1] and {name}.", ["See [1] and [2]."]),
        ("A 50% discount, 100%d and a/b.", ["A 50% discount, 100%d and a/b."]),
        *((line, []) for line in ("", " ", "-", "12:30", "***", "{name}", "https://example.org", "<b></b>")),
    ],
)
def test_what_the_model_reads(line, sentences):
    assert read_by_model(line) == sentences


def test_splitting_and_protection_can_be_switched_off():
    assert read_by_model("Hi {name}. Bye.", split=False, protect=False) == ["Hi {name}. Bye."]


@pytest.mark.parametrize(
    "span",
    [
        *("{name}", "{0}", "{}", "{{ user.name }}", "${HOME}", "$HOME", "%d", "%1$s", "%.2f", "%(count)d", "%PATH%"),
        *("https://example.org/a?b=c&d#e", "www.example.org", "example.com", "first.last+tag@example.co.uk"),
        *("</s>", "<extra_id_0>", "<|im_end|>", "<unk>", "@@", "▁", "__de__", "&nbsp;", "`ls -l`", "snake_case"),
        *("/usr/local/bin", "C:\\new\\table.txt", "李明", "Ελλάδα", "👨‍👩‍👧"),
    ],
)
def test_protected_spans_come_through_unchanged(span):
    assert run(Rot13(), f"Use {span} here, or {span}.") == (f"Hfr {span} urer, be {span}.", (), ())


def test_tags_follow_their_words():
    found, *_ = run(Reversing(), 'one <a href="x">two <b>three</b></a> four <i>{n}</i> five<img src="y"/> six')
    assert found == 'SIX FIVE<img src="y"/> <i>{n}</i> FOUR <a href="x"><b>THREE</b> TWO</a> ONE'


def nested(children):
    return st.tuples(st.sampled_from("abi"), st.lists(children, min_size=1, max_size=4)).map(
        lambda it: f"<{it[0]}>{' '.join(it[1])}</{it[0]}>"
    )


MARKED_UP = st.lists(
    st.recursive(st.sampled_from(["word", "other", "End.", "The", "{n}", "<br/>", ","]), nested), min_size=1, max_size=6
)


@given(
    MARKED_UP.map(" ".join),
    st.sampled_from([Reversing(), Identity(lambda text: "Nur"), Identity(lambda text: text * 2)]),
)
def test_each_code_appears_once_and_properly_nested_whatever_the_model_does(line, backend):
    found, *_ = run(backend, line)
    codes, stack = re.compile(r"</?\w>|<br/>|\{n\}"), []
    assert sorted(codes.findall(found)) == sorted(codes.findall(line))
    for closing, name in re.findall(r"<(/?)(\w)>", found):
        assert stack.pop() == name if closing else not stack.append(name)


def test_a_dropped_placeholder_is_taken_from_the_beam_then_retried_then_inserted_and_flagged():
    line = "Hi {name}, welcome"
    assert run(Identity(lambda _: [Candidate("Hallo"), Candidate("Hallo [1]")]), line) == (
        "Hallo {name}",
        (),
        ("reranked",),
    )
    assert run(Identity(lambda text: text.replace("[1]", "").upper()), line) == ("HI {name}, WELCOME", (), ("retried",))
    assert run(Identity(lambda _: "Hallo du, willkommen"), line) == (
        "Hallo {name} du, willkommen",
        ("placeholder",),
        (),
    )


def test_an_address_is_not_joined_to_the_next_word():
    assert run(Identity(lambda _: "Die [1]-Seite"), "The www.example.org page")[0] == "Die www.example.org Seite"


@pytest.mark.parametrize(
    ("translation", "kept"),
    [
        ("1.250,50 €", True),
        ("1 250,5 Euro", True),
        ("€1,250.50", True),
        ("1,250,50 €", False),
        ("1.250,50 $", False),
        ("125.050 €", False),
    ],
)
def test_amounts(translation, kept):
    assert lost_amounts("Pay €1,250.50 now", f"Zahle {translation}.") == ([] if kept else ["€1,250.50"])


def test_a_changed_amount_is_protected_or_flagged():
    assert run(Identity(lambda text: text.replace("£", "$").upper()), "Pay £30") == ("PAY £30", (), ("retried",))
    assert run(Identity(lambda _: "Zahle 3 £"), "Pay £30") == ("Zahle 30 £", (), ("corrected",))
    assert run(Identity(lambda _: "Zahle 3 £"), "Pay £30", ("en", "nl"))[1] == ("amount",)


def test_a_failed_sentence_is_halved_and_an_empty_one_keeps_its_source():
    line = "This is the first half of it, and this is the second half of it"
    loops = Identity(lambda text: [Candidate("nie nie nie", ("loop",))] if text == line else text.upper())
    assert run(loops, line) == (line.upper(), (), ("split",))
    assert run(Identity(lambda _: ""), "Hello <b>you</b>") == ("Hello <b>you</b>", ("empty",), ())


def test_a_line_of_3000_words_is_split_translated_whole_and_reported():
    line = " ".join(f"word{n}" for n in range(3000))
    assert run(Identity(str.upper), line) == (line.upper(), (), ("split",))
    assert max(map(len, read_by_model(line))) <= 250


def test_spaces_between_sentences_follow_the_target_language():
    backend = Identity(lambda _: "S.")
    backend.unreadable = lambda text: []
    assert run(backend, "你好。再见。", ("zh", "en"))[0] == "S. S."
    assert run(backend, "Hello. Bye.", ("en", "zh"))[0] == "S.S."


def context_of(source, backend):
    """What stood before a sentence when it was last drafted."""
    passage = next(passage for passage in reversed(backend.passages) if Query(source) in passage)
    return passage[passage.index(Query(source)) - 1]


@pytest.fixture(params=[True, False], ids=["drafted together", "one by one"])
def reader(request):
    backend = Identity(lambda text: "Zahle £" if text.startswith("Pay") else text.upper())
    backend.reads_context, backend.drafts_together = True, request.param
    return backend


def test_a_translation_that_lost_an_amount_is_no_context(reader):
    first, _ = translate_lines(reader, ["Pay £30", "It is due."])
    assert first.flags == ("amount",)
    assert context_of("It is due.", reader) == Settled("Pay £30", None)


def test_a_memory_match_is_context(reader):
    memory = open_memory([{"I have a lamp.": "Ich habe eine Lampe."}], ("en", "de"))
    translate_lines(reader, ["Look.", "I have a lamp.", "It is old."], memory=memory)
    assert context_of("It is old.", reader) == Settled("I have a lamp.", "Ich habe eine Lampe.")
    assert "I have a lamp." not in reader.seen


def test_a_sentence_that_passes_is_drafted_once(reader):
    translate_lines(reader, ["Look.", "It is old.", "It is red."])
    assert reader.seen == ["Look.", "It is old.", "It is red."]
