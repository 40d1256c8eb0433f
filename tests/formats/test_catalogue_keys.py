"""Two catalogues are paired by their keys."""

import pytest
from catalogues import saved

from dynfact import DynfactError
from dynfact.memory.previous import Previous
from dynfact.metrics.inputs import read_systems
from dynfact.text.markup import spell

PAIR = "en", "de"


@pytest.fixture
def bundles(tmp_path):
    return [
        saved(tmp_path, "en.json", '{"a": "Open", "b": {"c": "Close"}, "d": "Read %zu files", "new": "Help"}'),
        saved(tmp_path, "de.json", '{"d": "%zu Dateien lesen", "old": "Alt", "b": {"c": "Zu"}, "a": "Auf"}'),
        saved(tmp_path, "mt.json", '{"new": "Hilfe", "b": {"c": "Nah"}, "a": "Offen"}'),
    ]


def test_scores_are_of_the_strings_that_the_reference_has(bundles, tmp_path):
    source, reference, hypothesis = bundles
    corpus, systems = read_systems(source, [reference], [hypothesis], PAIR)
    assert (corpus.source, corpus.references) == (
        ["Open", "Close", "Read %zu files"],
        [["Auf", "Zu", "%zu Dateien lesen"]],
    )
    assert systems == [["Offen", "Nah", ""]]
    with pytest.raises(DynfactError, match="no key in common"):
        read_systems(source, [reference], [saved(tmp_path, "other.json", '{"z": "Zett"}')], PAIR)


def test_a_previous_version_is_paired_by_key(bundles):
    pairs = {spell(it.source): spell(it.target) for it in Previous(*bundles[:2], PAIR).entries}
    assert pairs == {"Open": "Auf", "Close": "Zu", "Read %zu files": "%zu Dateien lesen"}


def test_a_fuzzy_entry_is_not_an_approved_one(tmp_path):
    path = saved(tmp_path, "de.po", 'msgid "Open"\nmsgstr "Auf"\n\n#, fuzzy\nmsgid "Close"\nmsgstr "Nah"\n')
    assert [spell(it.target) for it in Previous(path, path, PAIR).entries] == ["Auf"]
    corpus, systems = read_systems(path, [path], [path], PAIR)
    assert (corpus.source, systems) == (["Open"], [["Auf"]])
