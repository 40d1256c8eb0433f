import re

import pytest
import srt
import web_pages
import webvtt
from backends import Identity, Reversing, parse, resources_of, texts
from hypothesis import given, settings
from hypothesis import strategies as st

from dynfact import DynfactError
from dynfact.jobs.translating import translate_files
from dynfact.memory.previous import Previous
from dynfact.metrics.inputs import read_systems
from dynfact.text.markup import plain_text

PAIR = ("en", "de")


def subtitles(cues, suffix="srt", seconds=4, pause=0):
    def time(at):
        return f"00:{at // 60:02}:{at % 60:02}{',' if suffix == 'srt' else '.'}000"

    starts = range(0, 3600, seconds + pause)
    blocks = (f"{n + 1}\n{time(starts[n])} --> {time(starts[n] + seconds)}\n{cue}\n\n" for n, cue in enumerate(cues))
    return ("WEBVTT\n\n" if suffix == "vtt" else "") + "".join(blocks)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subtitles")

    def save(cues, suffix="srt", name="a", **timing):
        text = cues if isinstance(cues, str) else subtitles(cues, suffix, **timing)
        (path := folder / f"{name}.{suffix}").write_text(text, encoding="utf-8")
        return path

    return save


def translate(path, backend, pair=PAIR):
    """The file, and each segment's flags."""
    ((_, text, records),) = translate_files(resources_of(backend, pair), [parse(path, pair=pair)])
    return text, [entry["flags"] for record in records for entry in record["segments"]]


def cues_of(path, backend, pair=PAIR):
    return [cue.content for cue in srt.parse(translate(path, backend, pair)[0])]


@pytest.mark.parametrize(
    ("cues", "segments"),
    [
        (["I always knew", "that you would\ncome back,", "Anna.", "Sit."], ["I always knew that you would come back, Anna.", "Sit."]),
        (["We drove all night to", "Berlin."], ["We drove all night to Berlin."]),
        (["Go and ask Mr.", "Brown."], ["Go and ask Mr. Brown."]),
        (["I worked here...", "...for a year."], ["I worked here for a year."]),
        (["WE HAVE TO LEAVE", "THE HOUSE."], ["WE HAVE TO LEAVE THE HOUSE."]),
        (["- Why?\n- Because we", "need it."], ["- Why?", "- Because we need it."]),
        (["Had I known...", "I would have come."], None),
        (["What are you--", "be quiet!"], None),
        (["I think that", "- no, wait."], None),
        (["Paris, 1944", "John is here."], None),
        (["Three years later", "The house was empty."], None),
        (["[door slams]", "and then he left."], None),
        (["♪ Row your boat ♪", "♪ down the stream ♪"], None),
        (["Hello there", "Goodbye"], None),
    ],
)  # fmt: skip
def test_cues_are_joined_where_a_sentence_runs_on(save, cues, segments):
    assert texts(parse(save(cues))) == [segments or cues]


def test_a_long_pause_another_voice_or_a_karaoke_time_keeps_cues_apart(save):
    assert texts(parse(save(["I knew", "that."], pause=5))) == [["I knew", "that."]]
    assert texts(parse(save(["<v A>I knew", "<v B>that."], "vtt"))) == [["I knew", "that."]]
    assert texts(parse(save(["I <00:00:01.000>knew", "that."], "vtt"))) == [["I knew", "that."]]
    assert texts(parse(save(["<v A>I knew", "<v A>that."], "vtt"))) == [["I knew that."]]


def test_captions_without_punctuation_are_joined_only_so_far(save):
    assert len(texts(parse(save(["and so on"] * 36)))[0]) == 3


@pytest.mark.parametrize(
    ("cues", "translation", "expected"),
    [
        (["I always knew", "that you would come back."], "Ich wusste immer, dass du zurückkommst.", ["Ich wusste immer,", "dass du zurückkommst."]),
        (["{\\an8}<i>I knew...</i>", "<i>...you would.</i>"], "Ich wusste es schon.", ["{\\an8}<i>Ich wusste...</i>", "<i>...es schon.</i>"]),
        (["- Thank", "you."], "Danke.", ["- Danke.", "- Danke."]),
        (["I always knew", "that you would come back."], "我一直知道，你会回来的。", ["我一直知道，", "你会回来的。"]),
        (["It is an old lamp."], "Es handelt sich um eine Lampe, die schon sehr alt ist.", ["Es handelt sich um eine Lampe,\ndie schon sehr alt ist."]),
    ],
)  # fmt: skip
def test_a_sentence_is_translated_whole_and_shared_out(save, cues, translation, expected):
    backend = Identity(lambda _: translation)
    assert cues_of(save(cues), backend) == expected
    assert len(backend.seen) == 1


def test_each_sentence_stays_in_the_cues_that_it_was_in(save):
    answers = {"Stop.": "Bleib doch bitte stehen.", "We have to go home.": "Wir gehen.", "Now.": "Jetzt."}
    cues = cues_of(save(["Stop. We have to", "go home. Now."]), Identity(answers.get))
    assert cues == ["Bleib doch bitte stehen. Wir", "gehen. Jetzt."]


def test_a_tag_that_comes_to_lie_across_cues_is_closed_in_each(save):
    cues = cues_of(save(["one <b>two six ten</b> red", "and big"]), Reversing())
    assert cues == ["BIG AND RED <b>TEN SIX</b>", "<b>TWO</b> ONE"]


@pytest.mark.parametrize(
    ("cue", "expected"),
    [
        ("♪ Row row row your boat\nnow go ♪", "♪ BOAT YOUR ROW ROW ROW\nGO NOW ♪"),
        ("# Row row row your boat\n# now go", "# BOAT YOUR ROW ROW ROW\n# GO NOW"),
        ("<i>Row row row your boat\nNow go</i>", "<i>BOAT YOUR ROW ROW ROW\nGO NOW</i>"),
    ],
)
def test_lyrics_keep_their_lines(save, cue, expected):
    assert cues_of(save([cue]), Reversing()) == [expected]


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_a_cue_that_cannot_be_read_in_its_time_is_flagged(save, suffix):
    answers = {"Go.": "Geh jetzt nach Haus.", "Run.": "Lauf jetzt nach Haus.", "Hi.": "你好你好你好你好你好。"}
    path = save(["Go.", "<i>Go.</i>", "Run.", "Hi.", "- Go.\n- Go."], suffix, seconds=1)
    assert translate(path, Identity(answers.get))[1] == [[], [], *[["too-fast"]] * 4]


def test_scores_go_cue_by_cue(save):
    source = save(["I knew", "that you would come."], name="source")
    reference = save(["Ich wusste es.", "Du kommst."], name="reference")
    hypothesis = save(["Ich wusste,", "dass du kommst."], name="hypothesis")
    assert read_systems(source, [reference], [hypothesis], PAIR)[1] == [["Ich wusste,", "dass du kommst."]]


def test_a_previous_translation_gives_whole_sentences(save):
    source = save(["Good morning.", "I always knew", "that you would come.", "Sit down."], name="source")
    translation = save(["Guten Morgen.", "Ich wusste immer,", "dass du kommst.", "Setz dich."], name="translation")
    pairs = {plain_text(it.source): plain_text(it.target) for it in Previous(source, translation, PAIR).entries}
    assert pairs["I always knew that you would come."] == "Ich wusste immer, dass du kommst."


@pytest.mark.parametrize(
    ("suffix", "old", "new", "line"),
    [
        ("srt", "00:00:04,000 -->", "00:00:0x,000 -->", 6),
        ("srt", "--> 00:00:08,000", "--> soon", 6),
        ("srt", "1\n", "\n\nA title\n\n1\n", 3),
        ("vtt", "00:00:04.000 -->", "00:00:0x.000 -->", 8),
        ("vtt", "00:00:04.000 -->", "00:00:04,000 -->", 8),
        ("vtt", "00:00:04.000 -->", "00:00:74.000 -->", 8),
        ("vtt", "WEBVTT", "VTT", 1),
    ],
)
def test_a_malformed_file_names_the_line(save, suffix, old, new, line):
    with pytest.raises(DynfactError, match=f", line {line}: "):
        parse(save(subtitles(["One.", "Two.", "Three."], suffix).replace(old, new), suffix))


def test_a_cue_may_be_empty(save):
    assert texts(parse(save(["One.", "", "Two."], "vtt"))) == [["One.", "Two."]]


FRAGMENTS = ["word ", "and so", " Next. ", ",", "...", "\nline", "\n- Yes", "<i>", "</i>", "<b>a b</b>", "{\\an8}", "♪", "李", "&amp;"]  # fmt: skip
CUES = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=5).map(lambda it: "a" + "".join(it)), min_size=1, max_size=5)  # fmt: skip
WRITTEN = st.lists(st.sampled_from([*"\"<>&\\ z", "\n\n", "<b>", "{\\an8}", "\\N", "&amp;", "\n00:00:01,000 --> 00:00:02,000\n"]))  # fmt: skip


@settings(max_examples=25)
@given(CUES)
@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_an_identity_back_end_gives_the_file_back(save, suffix, cues):
    assert translate(save(cues, suffix), Identity())[0] == subtitles(cues, suffix)


@settings(max_examples=25)
@given(CUES)
def test_every_cue_keeps_its_times_and_gets_words(save, cues):
    before, after = srt.parse(subtitles(cues)), srt.parse(translate(save(cues), Reversing())[0])
    for old, new in zip(before, after, strict=True):
        assert (old.index, old.start, old.end) == (new.index, new.start, new.end)
        assert any(map(str.isalpha, new.content))
        assert "\n\n" not in new.content


@settings(max_examples=25)
@given(WRITTEN.map("".join))
@pytest.mark.parametrize("suffix", ["srt", "vtt"])
def test_whatever_a_model_writes_stays_text(save, suffix, written):
    text, _ = translate(save(["One\ntwo", "and more."], suffix), Identity(lambda _: f"a b {written} y z"))
    assert len(list(srt.parse(text)) if suffix == "srt" else webvtt.from_string(text).captions) == 2
    (segments,) = texts(parse(save(text, suffix)))
    assert " ".join(segments).replace("\u2060", "").split() == f"a b {written} y z".split()


def test_the_times_inside_a_cue_rise_whatever_the_word_order():
    cue = "WEBVTT\n\n00:11.000 --> 00:15.000\n<c.a>Stay <00:12.000>in <00:13.000>here <00:14.000>now</c>\n"
    translation = web_pages.translate(cue, "vtt", Reversing())
    assert re.findall(r"<00:(\d\d)", translation) == ["12", "13", "14"]
    assert re.findall("[A-Z]+", translation)[1:] == ["NOW", "HERE", "IN", "STAY"]


@pytest.mark.parametrize("end", ["</rt>", ""])
def test_ruby_text_is_no_part_of_its_base(end):
    cue = f"WEBVTT\n\n00:11.000 --> 00:15.000\n«Visit» <ruby>«Tokyo»<rt>toh kyoh{end}</ruby> «now».\n"
    source, expected = web_pages.source_and_translation(cue)
    assert (web_pages.translate(source, "vtt"), web_pages.sentences(source, "vtt")) == (expected, ["Visit Tokyo now."])
