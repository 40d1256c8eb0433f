"""Numbers, times, dates and units, compared as values and put right."""

import pytest
from backends import Identity, translate_lines
from hypothesis import given, settings
from hypothesis import strategies as st

from dynfact.backends.protocol import Candidate
from dynfact.checks.amounts import lost_amounts
from dynfact.checks.comparison import Comparison, skipped_checks
from dynfact.jobs.report import Report
from dynfact.text.values.reading import read_values


def checked(source, translation, pair="en de", **options):
    """What the loop makes of a model that always gives this translation."""
    (segment,) = translate_lines(Identity(lambda _: translation), [source], tuple(pair.split()), **options)
    return segment.text, segment.flags, segment.repairs


@pytest.mark.parametrize(
    ("source", "translation", "pair"),
    [
        ("Open 9am-5pm.", "Von 9 bis 17 Uhr geöffnet.", "en de"),
        ("From 7 to 10 p.m.", "Von 19.00 bis 22 Uhr.", "en de"),
        ("At 12 am.", "Um Mitternacht.", "en de"),
        ("At 8 pm.", "Um acht Uhr abends.", "en de"),
        ("At 6:30.", "Um 18.30 Uhr.", "en de"),
        ("At half past six.", "Um halb sieben.", "en de"),
        ("It ended 25-20.", "Es endete 25:20.", "en de"),
        ("1,250.5 km and 2.5 trillion", "1.250,5 Kilometer und 2,5 Billionen", "en de"),
        ("3 to 5 million people", "3 Millionen bis 5 Mio. Menschen", "en de"),
        ("6.5 million residents", "6,5 Millionen Einwohner", "en de"),
        ("Half a million, one and a half thousand", "Eine halbe Million, 1500", "en de"),
        ("Two hundred and seventy-five", "Zweihundertfünfundsiebzig", "en de"),
        ("A 3-year plan for two weeks", "Ein dreijähriger Plan für 14 Tage", "en de"),
        ("The 2 sides in the 1990s", "Beide Seiten in den Neunzigern", "en de"),
        ("Version 2.5 and 1.2.3 in 4K", "Version 2.5 und 1.2.3 in 4K", "en de"),
        ("30 feet at 90°F", "9 Meter bei 32 Grad Celsius", "en de"),
        ("Section 2.105 says .5 mm", "Abschnitt 2.105 sagt 0,5 mm", "en de"),
        ("60 miles an hour", "60 Meilen in der Stunde", "en de"),
        ("His feet hurt.", "Seine Füße schmerzen.", "en de"),
        ("On March 5, 2024", "Am 05.03.2024", "en de"),
        ("On 03/04/2021", "Am 3. April 2021", "en de"),
        ("On 03/04/2021", "Am 4. März 2021", "en de"),
        ("You may go on Monday evening.", "Du darfst am Montagabend gehen.", "en de"),
        ("Ninety-seven of 1,250 at 7:30 pm", "Quatre-vingt-dix-sept sur 1 250 à 19 h 30", "en fr"),
        ("5 percent for 2 hours", "5 pour cent pendant 2 heures", "en fr"),
        ("Twenty-five million at 6 pm", "Douăzeci şi cinci de milioane la ora 18", "en ro"),
        ("From 9:00-17:00", "De la 9:00 - 17.00", "en ro"),
        ("It fell to -5 °C.", "Es fiel auf minus 5 °C.", "en de"),
        ("It is 5 degrees below zero.", "Es sind -5 Grad.", "en de"),
        ("Pages 5 -10 of COVID-19", "Seiten 5 bis 10 von COVID 19", "en de"),
        ("It rose to 20 from 10.", "Es stieg von 10 auf 20.", "en de"),
        ("Anna has 5 and Boris has 3.", "Boris hat 3 und Anna hat 5.", "en de"),
        ("30 feet, 10 days and 300 men", "9 metros, diez días y trescientos hombres", "en es"),
        ("1.5 million at 7:30 pm", "1,5 миллиона в 19:30", "en ru"),
        ("In March, 25% came on Monday.", "W marcu 25 procent przyszło w poniedziałek.", "en pl"),
        ("29.76 billion on March 5, 2024", "2024年3月5日为297.6亿", "en zh"),
        ("12,000 people on Friday", "金曜日に1万2000人", "en ja"),
        ("1,250 books and 35%", "١٬٢٥٠ كتابًا و٣٥٪", "en ar"),
        ("150,000 people", "1,50,000 लोग", "en hi"),
        ("Son 1.250,5 y el 5%", "Sono 1.250,5 e il 5%", "es it"),
        ("It has 125 rooms.", "Ghaj 7.", "en tlh"),  # CLDR lacks the language
    ],
)
def test_the_same_value_in_another_form_passes(source, translation, pair):
    assert checked(source, translation, pair) == (translation, (), ())


@pytest.mark.parametrize(
    ("source", "wrong", "right", "pair"),
    [
        ("Shut at 7:30 pm, open at 6 am.", "Zu um 19.30 Uhr, auf um 18.30 Uhr.", "Zu um 19.30 Uhr, auf um 6 Uhr.", "en de"),
        ("At 12 am.", "Um 12 Uhr.", "Um 0 Uhr.", "en de"),
        ("At 12:15 p.m.", "Um 0:15 Uhr.", "Um 12:15 Uhr.", "en de"),
        ("At 5 p.m.", "Um 5 p.m.", "Um 17 Uhr.", "en de"),
        ("At half past six pm.", "Um halb sechs.", "Um 18:30 Uhr.", "en de"),
        ("It is 30 feet high.", "Es ist 30 Meter hoch.", "Es ist 30 Fuß hoch.", "en de"),
        ("It is 50 yards long.", "Es ist 50 m lang.", "Es ist 50 Yards lang.", "en de"),
        ("A 900-square-foot flat", "Eine 900-Quadratmeter-Wohnung", "Eine 900-Quadratfuß-Wohnung", "en de"),
        ("5 to 10 miles", "5 bis 10 km", "5 bis 10 Meilen", "en de"),
        ("Several miles", "Einige Kilometer", "Einige Meilen", "en de"),
        ("It is 5 in. wide", "Es ist 5 cm breit", "Es ist 5 Zoll breit", "en de"),
        ("Thousands of acres", "Tausende Hektar", "Tausende Acres", "en de"),
        ("It has 1,250 seats.", "Es hat 1,250 Sitze.", "Es hat 1.250 Sitze.", "en de"),
        ("It is 1.125 long.", "Es ist 1.125 lang.", "Es ist 1,125 lang.", "en de"),
        ("Some 3 billion people", "Etwa 3 Billionen Menschen", "Etwa 3 Milliarden Menschen", "en de"),
        ("Seventy-five came.", "Fünfundsechzig kamen.", "75 kamen.", "en de"),
        ("On Tuesday, June 5", "Am Donnerstag, 5. Juli", "Am Dienstag, 5. Juni", "en de"),
        ("Hi {name}, in 36 months", "Hallo [1], in 24 Monaten", "Hallo {name}, in 36 Monaten", "en de"),
        ("At 6 am, on 200 acres", "À 18 h, sur 200 hectares", "À 6 h, sur 200 acres", "en fr"),
        ("At 7:30 pm, 12 miles off", "La ora 7:30, la 12 kilometri", "La ora 19:30, la 12 mile", "en ro"),
        ("It has 1,250 seats.", "Het heeft 1,250 stoelen.", "Het heeft 1.250 stoelen.", "en nl"),
        ("Um 18 Uhr, 2 Milliarden", "At 6 am, 2 million", "At 6 pm, 2 billion", "de en"),
    ],
)  # fmt: skip
def test_a_wrong_value_is_corrected(source, wrong, right, pair):
    assert checked(source, wrong, pair) == (right, (), ("corrected",))


@pytest.mark.parametrize(
    ("source", "translation", "pair", "flag"),
    [
        ("It has 12 rooms.", "Es hat Zimmer.", "en de", "number"),
        ("It has rooms.", "Es hat 12 Zimmer.", "en de", "number"),
        ("The A380 flies.", "Der A330 fliegt.", "en de", "number"),
        ("Come at 6 pm.", "Komm.", "en de", "time"),
        ("It is a mile off.", "Es ist einen Kilometer weg.", "en de", "unit"),
        ("He lost 3 stone.", "Er verlor 3 Steine.", "en de", "unit"),
        ("On 03/04/2021", "Am 03/04/2021", "en-US de", "date"),
        ("It fell to -5 degrees.", "Es fiel auf 5 Grad.", "en de", "number"),
        ("It is minus 12 outside.", "Draußen sind es 12.", "en de", "number"),
        ("The balance is 40.", "Der Saldo ist -40.", "en de", "number"),
        ("Store at -20 °C.", "在20°C下保存。", "en zh", "number"),
        ("It rose from 10 to 20.", "Es stieg von 20 auf 10.", "en de", "number"),
        ("Take 2 eggs and 5 apples.", "Nimm 5 Eier und 2 Äpfel.", "en de", "number"),
        ("Anna has 5, and then there is Boris with 3.", "Anna hat 3, Boris 5.", "en de", "number"),
        ("It cuts 650 jobs, or 4% of all.", "Es streicht 4 Stellen oder 650 % von allen.", "en de", "number"),
        ("They saw 21 of 23 sites.", "Sie sahen 23 von 21 Stätten.", "en de", "number"),
        ("It rose by 5%.", "Es stieg um 5.", "en de", "unit"),
        ("It rose by 5%.", "Subió 5.", "en es", "unit"),
        ("It has 125 rooms.", "Tiene habitaciones.", "en es", "number"),
        ("It is 5 km long.", "Het is 7 km lang.", "en nl", "number"),
        ("Some 5 million rubles", "约5亿卢布", "en zh", "number"),
        ("On 5 March", "5 апреля", "en ru", "date"),
        ("Es el martes.", "It is on Thursday.", "es en", "date"),
    ],
)
def test_a_wrong_value_that_cannot_be_corrected_is_flagged(source, translation, pair, flag):
    text, flags, _ = checked(source, translation, pair)
    assert text == translation and flag in flags
    assert checked(source, translation, pair, protect=False) == (translation, (), ())


def test_a_lost_value_is_taken_from_the_beam_or_asked_for_in_the_targets_form():
    beam = [Candidate("Komm."), Candidate("Komm um 18 Uhr.")]
    assert checked("Come at 6 pm.", beam) == ("Komm um 18 Uhr.", (), ("reranked",))
    backend = Identity(lambda text: "Komm um 6:30 Uhr." if "6:30 Uhr" in text else "Komm.")
    (segment,) = translate_lines(backend, ["Come at half past six."])
    assert (segment.text, segment.flags, segment.repairs) == ("Komm um 6:30 Uhr.", (), ("reworded",))


def test_the_summary_names_the_checks_that_a_pair_lacks():
    assert skipped_checks(("en", "de")) == ()
    assert "negations" in skipped_checks(("en", "es")) and "numbers" not in skipped_checks(("en", "es"))
    assert "numbers" in skipped_checks(("en", "tlh"))
    assert Report({}, unchecked=("times", "units")).summary().endswith("languages: times, units")


def test_a_term_may_change_a_value():
    assert checked("Help 24/7", "Hilfe rund um die Uhr")[1] == ("number",)
    assert checked("Help 24/7", "Hilfe rund um die Uhr", glossary={"24/7": "rund um die Uhr"})[1] == ()


@pytest.mark.parametrize("language", ["de", "fr", "ro"])
def test_every_time_of_day_is_written_so_that_it_reads_the_same(language):
    for minutes in range(0, 24 * 60, 45):
        hour, minute = divmod(minutes, 60)
        source = f"{hour % 12 or 12}:{minute:02} {'ap'[hour // 12]}m"
        wrong = f"{(hour + 12) % 24}:{minute:02}"
        (time,) = read_values(Comparison(source, wrong, [], ("en", language)).corrected(wrong), language)
        assert time.meaning == ("time", minutes)


PIECES = [
    *"0 1 12 000 9999999999999999999 . , : / - $ % İ ² ٣ pm h Uhr half ein million mille feet de May".split(),
    " ",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@given(TEXTS, TEXTS, st.permutations(["en", "de", "fr", "ro", "zh", "ru", "ar"]))
@settings(max_examples=150, deadline=None)
def test_any_text_can_be_compared_and_is_changed_only_for_a_fault(source, translation, languages):
    comparison = Comparison(source, translation, [], tuple(languages[:2]))
    is_changed = (comparison.corrected(translation), comparison.reworded(source)) != (translation, source)
    assert comparison.faults or not is_changed


@pytest.mark.parametrize(
    ("amount", "translation", "is_kept"),
    [
        ("$1,250", "1’250 $", True),
        ("$1,250", "1,25 $", False),
        ("$1.2345", "12345 $", False),
        ("₹1,00,000", "100.000 ₹", True),
        ("¥５００", "500 ¥", True),
        ("1\u00a0250 €", "€125", False),
    ],
)
def test_a_sum_of_money_is_read_in_any_language(amount, translation, is_kept):
    assert lost_amounts(f"Pay {amount} now.", translation) == ([] if is_kept else [amount])
