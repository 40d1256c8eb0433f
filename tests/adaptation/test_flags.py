"""Which methods the flags of `dynfact translate` choose, and which settings count as given."""

from argparse import ArgumentParser

import pytest

from dynfact import Denoising, DynfactError, Retrieval, TermLearning
from dynfact.adaptation.adadpi.settings import Update, with_tuned_settings
from dynfact.adaptation.flags import adapt_from_flags
from dynfact.adaptation.methods import Methods, choose_methods, default_kinds
from dynfact.cli import translate
from dynfact.jobs.setup import Setup


def chosen(flags, has=""):
    parser = ArgumentParser()
    translate.add_arguments(parser)
    args, default = parser.parse_args(f"in -s en -t de {flags}".split()), default_kinds("cache" in has, "start" in has)
    return choose_methods(adapt_from_flags(args, default, "memory" in has), default)


@pytest.mark.parametrize(
    ("flags", "has", "expected"),
    [
        ("", "", Methods(retrieval=Retrieval())),
        ("", "start", Methods(None, TermLearning(), Retrieval())),
        ("--adapt off", "memory start", Methods()),
        ("--adapt all --adapt-copies 2", "memory", Methods(Denoising(copies=2), TermLearning())),
        ("--memory-trust 3", "memory", Methods(retrieval=Retrieval(trust=3))),
        ("--memory-trust 3", "memory cache", Methods(None, TermLearning(), Retrieval(trust=3))),
        ("--memory-trust 3", "memory start", Methods(None, TermLearning(), Retrieval(trust=3))),
        ("--terms-steps 2", "memory", Methods(learning=TermLearning(steps=2))),
        ("--terms-steps 2", "cache", Methods(learning=TermLearning(steps=2))),
        ("--terms-steps 2", "start", Methods(learning=TermLearning(steps=2))),
        ("--terms-steps 2 --memory-trust 3", "memory", Methods(None, TermLearning(steps=2), Retrieval(trust=3))),
    ],
)
def test_flags_change_the_methods_that_a_translator_would_choose(flags, has, expected):
    assert chosen(flags, has) == expected


@pytest.mark.parametrize(("flags", "has"), [("--terms-steps 2", ""), ("--adapt memory --terms-steps 2", "memory")])
def test_a_flag_of_a_method_that_is_off_is_refused(flags, has):
    with pytest.raises(DynfactError, match="--terms-steps needs --adapt terms"):
        chosen(flags, has)


def test_a_setting_that_is_given_counts_even_if_it_equals_the_default():
    given = TermLearning(steps=Update.steps)
    assert with_tuned_settings(given, {"steps": 1, "rank": 2}).update == Update(rank=2)
    setup = Setup(source_lang="en", target_lang="de", model="a/b", adapt=(given,))
    assert setup.choices()["adapt"] == {"TermLearning": {"steps": Update.steps}}
    assert setup.to_dict()["adapt"]["TermLearning"]["rank"] == Update.rank


@pytest.mark.parametrize(("field", "value"), [("optimizer", "muon"), ("rank", 0), ("lr", -1.0)])
def test_an_optional_setting_is_checked_when_it_is_given(field, value):
    with pytest.raises(DynfactError, match=f"--terms-{field} must be"):
        TermLearning(**{field: value})
