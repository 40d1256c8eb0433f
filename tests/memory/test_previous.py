"""Pairing a file with its earlier translation."""

import random

import pytest
from backends import exact_parts

from dynfact.errors import DynfactError
from dynfact.memory import alignment
from dynfact.memory.previous import Previous
from dynfact.memory.translation_memory import open_memory
from dynfact.text.markup import plain_text, spell

PAIR = ("en", "de")
PAGE = [
    ("# The pump", "# Die Pumpe"),
    ("Open the **red** valve before you start. Wait for 30 seconds.", "Öffnen Sie vor dem Start das **rote** Ventil. Warten Sie 30 Sekunden."),
    ("The motor is quiet, and it needs no oil at all during its first year of use.", "Der Motor ist leise. Im ersten Jahr seines Betriebs braucht er gar kein Öl."),
    ("## Care", "## Pflege"),
    ("Run `pumpctl check` every 6 months.", "Führen Sie alle 6 Monate `pumpctl check` aus."),
    ("Is the filter dirty? Then ask Hydrotec for a new one of the same size.", "Ist der Filter schmutzig? Dann bitten Sie Hydrotec um einen neuen derselben Größe."),
    ("- Keep it dry.", "- Trocken halten."),
    ("- Never let children play with the pump or its cable.", "- Lassen Sie Kinder nie mit der Pumpe oder ihrem Kabel spielen."),
]  # fmt: skip
SOURCES, TARGETS = map(list, zip(*PAGE, strict=True))


def pairs_of(tmp_path, sources, targets, suffix=".md"):
    paths = tmp_path / f"old{suffix}", tmp_path / f"old.de{suffix}"
    for path, segments in zip(paths, (sources, targets), strict=True):
        path.write_text("\n\n".join(segments) + "\n", encoding="utf-8")
    return {spell(entry.source): spell(entry.target) for entry in Previous(*paths, PAIR).entries}


def test_an_unchanged_page_is_paired_by_segment_and_sentence_with_its_tags(tmp_path):
    pairs = pairs_of(tmp_path, SOURCES, TARGETS)
    assert pairs.items() >= {(source.lstrip("#- "), target.lstrip("#- ")) for source, target in PAGE}
    assert pairs["Open the **red** valve before you start."] == "Öffnen Sie vor dem Start das **rote** Ventil."
    memory = open_memory([Previous(tmp_path / "old.md", tmp_path / "old.de.md", PAIR).entries], PAIR)
    assert (
        spell(exact_parts(memory, ["Run `pumpctl test` every 6 months."], None))
        == "Führen Sie alle 6 Monate `pumpctl test` aus."
    )
    assert plain_text(exact_parts(memory, ["Wait for 30 seconds."], None)) == "Warten Sie 30 Sekunden."


@pytest.mark.parametrize(
    "targets",
    [
        [*TARGETS[:4], "Dieser Abschnitt gilt nur für Geräte, die in Deutschland und Österreich verkauft wurden.", *TARGETS[4:]],
        [*TARGETS[:2], *TARGETS[3:]],
        [*TARGETS[:4], f"{TARGETS[4]} {TARGETS[5]}", *TARGETS[6:]],
        [TARGETS[0], *TARGETS[1].replace(". ", ".|").split("|"), *TARGETS[2:]],
    ],
    ids=["added", "dropped", "merged", "split"],
)  # fmt: skip
def test_a_changed_paragraph_shifts_nothing(tmp_path, targets):
    right, pairs = pairs_of(tmp_path, SOURCES, TARGETS), pairs_of(tmp_path, SOURCES, targets)
    assert pairs.items() <= right.items()
    assert pairs.keys() >= {"Wait for 30 seconds.", SOURCES[4], "Is the filter dirty?", "Keep it dry."}


def test_a_pair_that_is_out_of_date_or_untranslated_is_left_out(tmp_path):
    targets = [*TARGETS[:2], SOURCES[2], TARGETS[3], TARGETS[4].replace("6", "12"), *TARGETS[5:]]
    pairs = pairs_of(tmp_path, SOURCES, targets)
    assert (SOURCES[2] in pairs, SOURCES[4] in pairs, SOURCES[5] in pairs) == (False, False, True)


def test_of_two_paragraphs_that_fit_alike_neither_is_paired(tmp_path):
    sources = [*SOURCES[:4], "Turn it to the left.", "Push it to the wall.", *SOURCES[4:]]
    pairs = pairs_of(tmp_path, sources, [*TARGETS[:4], "Nach links drehen.", *TARGETS[4:]])
    assert "Nach links drehen." not in pairs.values()
    assert pairs[SOURCES[5]] == TARGETS[5]


def invented(count, seed):
    """Two languages that share nothing but a number now and then."""
    chance = random.Random(seed)
    for index in range(count):
        length, number = chance.randint(2, 30), f" {index}" if index % 10 == 0 else ""
        sides = [
            ["".join(chance.choices(letters, k=chance.randint(4, 6))) for _ in range(length)]
            for letters in ("abcdefgh", "mnopqrst")
        ]
        yield tuple(" ".join(words) + number for words in sides)


def test_a_long_file_that_lacks_a_chapter_is_paired_with_linear_work(tmp_path, monkeypatch):
    calls, score = [], alignment.Evidence.score
    monkeypatch.setattr(alignment.Evidence, "score", lambda *arguments: calls.append(1) or score(*arguments))
    right = dict(invented(1000, seed=1))
    targets = list(right.values())
    pairs = pairs_of(tmp_path, right, targets[:300] + targets[450:], ".txt")
    assert pairs.items() <= right.items()
    assert len(pairs) > 0.95 * 850
    assert len(calls) < 300 * len(right)


def test_a_file_that_repeats_itself_is_paired_with_linear_work(monkeypatch):
    """It has no landmarks. The translation lacks one segment in the middle."""
    rng, scores = random.Random(0), []
    lengths = [rng.randrange(10, 200) for _ in range(60)]
    score = alignment.Evidence.score
    monkeypatch.setattr(alignment.Evidence, "score", lambda *runs: scores.append(None) or score(*runs))

    def work(count):
        sources = [alignment.Features(length, frozenset()) for length in lengths * (count // 60)]
        targets = sources[: count // 2] + sources[count // 2 + 1 :]
        scores.clear()
        shapes = {(1, 1): 0.98, (1, 0): 0.01, (0, 1): 0.01}
        links = alignment.sure_links(sources, targets, alignment.Evidence(sources, targets), shapes)
        assert len(links) > count - 10
        assert all(sources[link.sources[0]] == targets[link.targets[0]] for link in links)
        return len(scores)

    assert work(2400) < 4.4 * work(600)


def test_unrelated_files_give_nothing_but_a_warning(tmp_path, caplog):
    sources, targets = (
        [pair[0] for pair in invented(150, 1)],
        [pair[1].rstrip(" 0123456789") for pair in invented(150, 2)],
    )
    assert pairs_of(tmp_path, sources, targets, ".txt") == pairs_of(tmp_path, sources, [], ".txt") == {}
    assert "can be paired safely" in caplog.text


@pytest.mark.parametrize(
    ("suffix", "source", "target"),
    [
        (".jsonl", '{"source": "Go home."}', '{"source": "Go home.", "hypothesis": "Geh heim."}'),
        (".srt", "1\n00:00:01,000 --> 00:00:02,000\nGo home.", "1\n00:00:01,000 --> 00:00:02,000\nGeh heim."),
        (".html", "<p>Go home.</p>", "<p>Geh heim.</p>"),
        (".xlf", *(f"<xliff><file><body><trans-unit><source>Go home.</source>{target}</trans-unit></body></file></xliff>" for target in ("", "<target>Geh heim.</target>"))),
    ],
)  # fmt: skip
def test_each_format_is_read_as_it_is_written(tmp_path, suffix, source, target):
    assert pairs_of(tmp_path, [source], [target], suffix) == {"Go home.": "Geh heim."}


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DynfactError, match=r"absent\.md"):
        Previous(tmp_path / "absent.md", tmp_path / "other.md", PAIR)
