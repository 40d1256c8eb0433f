import numpy as np
import pytest
from backends import Identity, Reversing, texts
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from web_pages import read, sentences, source_and_translation, translate

from dynfact import DynfactError

# What stands in «» is translated, and nothing else is.
PAGES = [
    '<img src="a.png" alt="«A door»" title=\'«Open it»\'><img alt="door.png"><img alt="">',
    '<p>«See» <a href="x" title="«The map»">«this»</a> <img alt="«a map»"> «and» <code title="«A command»">ls</code>.',
    '<input placeholder="«Name»" aria-label="«Your name»" value="Ann"><textarea placeholder="«Notes»">Kept</textarea>',
    '<input type="reset" value="«Clear»"><input type=submit value="«Send»"><input type=submit name=do value="Send">',
    '<meta name="description" content="«A shop»"><meta property="og:title" content="«Shop»"><meta name="robots" content="none">',
    '<p translate="no" title="Kept">Kept <b translate="yes" title="«Now»">«but not this»</b> kept</p>',
    '<div translate=NO><img alt="Kept"><p translate>«One»</p>Kept</div>«Two»',
    '<p>«One» <span class="a notranslate">kept <b translate="yes">«two»</b></span> «three»</p>',
    '<pre>kept\n<i translate="yes">«one»\n   «two»</i></pre><script translate="yes">kept()</script>',
    "<div><p translate=no>Kept</div>«One»<p translate=no>Kept<h2>«Two»</h2><p translate=no>Kept<p>«Three»",
    "<ul><li translate=no>Kept<ul><li>Kept</ul>Kept<li>«One»<li translate=no>Kept</ul>«Two»",
    "<table><tr><td translate=no>Kept<th>«One»<tr translate=no><td>Kept<td>Kept<tr><td>«Two»</table>",
    "<dl><dt translate=no>Kept<dd>«One»</dl><select><option translate=no>Kept<option>«Two»</select>",
    "<p><span translate=no>Kept</p><p>«One»</p>",
    '<p lang="de-AT" title="Gift">Das Gift</p><p>«He said» <q lang=DE>also</q> «and» <i lang="fr">bon</i>.</p>',
    "<p>«We saw» <ruby>«Tokyo»<rp>(</rp><rt>toh-kyoh<rp>)</ruby> «today».</p>",
    "<p>«It is 10»&nbsp;«km».&nbsp;«Go»&nbsp; «on»&nbsp;</p><p>«A\xa0b»</p>",
    '<a title="{{ page.name | e }}">«Read» {{ a if a > 1 else "b" }}</a>{% if x > 1 %} «More»{% endif %}',
]


@pytest.mark.parametrize("page", PAGES)
def test_what_is_translated(page):
    source, expected = source_and_translation(page)
    assert translate(source, "html") == expected
    assert translate(source, "html", Identity()) == source


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<nav><a href=a>Home</a> <a href=b>Our prices</a><a href=c><b>Help</b></a></nav>", ["Home", "Our prices", "Help"]),
        ("<a href=a>Home</a> » <a href=b>Tools</a> » Saws", ["Home", "Tools", "Saws"]),
        ("Share: <a href=a>Mail</a> | <a href=b>Print</a>", ["Share:", "Mail", "Print"]),
        ("<a href=a>Home</a> <span class=here>Prices</span> <a href=b>Help</a>", ["Home", "Prices", "Help"]),
        ("<span>Price</span><span>Total</span>", ["Price", "Total"]),
        ("See <a href=a>red</a> <a href=b>roses</a> here.", ["See red roses here."]),
        ("<a href=a>Tom</a> and <a href=b>Ann</a>", ["Tom and Ann"]),
        ("Click <button>Save</button> to go on.", ["Click Save to go on."]),
        ("<button>Save</button><button>Cancel</button>", ["Save", "Cancel"]),
        ("We use cookies <button>Accept</button>", ["We use cookies", "Accept"]),
        ("We saw <ruby>To<rt>toh</rt>kyo<rt>kyoh</rt></ruby> today.", ["We saw Tokyo today."]),
    ],
)  # fmt: skip
def test_labels_are_apart_and_sentences_whole(page, expected):
    assert sentences(page, "html") == expected


@pytest.mark.parametrize("format", ["html", "markdown"])
@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ('very long<sup><a href="#n">1</a></sup> river', 'RIVER LONG<sup><a href="#n">1</a></sup> VERY'),
        ('very long<a href="#n"><sup>ii</sup></a> river', 'RIVER LONG<a href="#n"><sup>ii</sup></a> VERY'),
        ('very long<a href="#n">[2]</a> river', 'RIVER LONG<a href="#n">[2]</a> VERY'),
        ("drink H<sub>2</sub>O now", "NOW H<sub>2</sub>O DRINK"),
        ("eat C<sub>6</sub>H<sub>12</sub>O<sub>6</sub> now", "NOW C<sub>6</sub>H<sub>12</sub>O<sub>6</sub> EAT"),
        ("ten km<sup>2</sup> of 1.5<sup>n</sup>", "1.5<sup>n</sup> OF km<sup>2</sup> TEN"),
        ("the 19<sup>th</sup> century", "CENTURY 19<sup>TH</sup> THE"),
        ("a <b>W</b>arm day", "DAY <b>W</b>ARM A"),
        ("<sub>in small print</sub>", "<sub>PRINT SMALL IN</sub>"),
    ],
)
def test_a_tag_beside_a_word_holds_what_it_held(page, expected, format):
    assert translate(page, format, Reversing()).replace("\\", "") == expected


def test_an_ordinal_that_loses_its_ending_raises_no_other_word():
    german = Identity(lambda text: "im 19. Jahrhundert")
    assert translate("in the 19<sup>th</sup> century", "html", german) == "im 19.<sup></sup> Jahrhundert"


@pytest.mark.parametrize(
    ("written", "expected"), [("alt und rot", "alt<sup>1</sup> und rot"), ("alt, und rot", "alt,<sup>1</sup> und rot")]
)
def test_a_mark_after_a_comma_stays_with_its_word(written, expected):
    assert translate("old,<sup>1</sup> and red", "html", Identity(lambda _: written)) == expected


def test_links_that_want_the_same_words_each_get_some():
    backend = Identity(lambda text: "eins zwei drei vier")
    backend.align = lambda source, target: np.array([[1 / len(source)] * len(source)] * 9 + [[0.01] * len(source)] * 10)
    page = BeautifulSoup(translate("so <a id=a>one two</a> or <a id=b>three four</a>", "html", backend), "html.parser")
    assert all(link.text.strip() for link in page.select("a"))
    assert (len(page.select("a")), page.text) == (2, "eins zwei drei vier")


def test_a_no_break_space_follows_its_number():
    backend = Identity(lambda text: "Nach gut 10 Kilometern kommt Seite 5 dran")
    translation = translate("Page&nbsp;5 comes after 10&#160;km", "html", backend)
    assert translation == "Nach gut 10&nbsp;Kilometern kommt Seite&nbsp;5 dran"


@pytest.mark.parametrize(
    ("page", "pair", "expected"),
    [
        ("<html>a", "en de", '<html lang="de">A'),
        ("<html class=x>a", "en ar", '<html class=x lang="ar" dir="rtl">A'),
        ("<html lang='' dir=ltr><body dir=ltr>a", "en he", "<html lang='he' dir=rtl><body dir=rtl>A"),
        ('<html lang="fa" dir="rtl">a', "fa pt_BR", '<html lang="pt-BR" dir="ltr">A'),
        ('<html xml:lang="en" lang="en">a', "en de", '<html xml:lang="de" lang="de">A'),
        ("<!doctype html>\n<title>a</title>", "en ur", '<!doctype html>\n<html lang="ur" dir="rtl"><title>A</title>'),
        ('<html lang="fr">a', "en de", '<html lang="de">A'),
        ('<html lang="de">a <i lang="en-GB">b</i>', "en de", '<html lang="de">a <i lang="de">B</i>'),
        ('a <i lang="en">b</i> <code lang="en" dir="ltr">c</code>', "en ar", 'A <i lang="ar">B</i> <code lang="en" dir="ltr">c</code>'),
        ('<meta charset="windows-1252">a', "en de", '<meta charset="utf-8">A'),
    ],
)  # fmt: skip
def test_a_page_says_which_language_it_is_in(page, pair, expected):
    assert translate(page, "html", pair=tuple(pair.split())) == expected


def test_a_translated_page_can_be_read_as_a_translation():
    assert texts(read(translate("<html><p>One</p></html>", "html"), "html", side="hypothesis")) == [["ONE"]]


@given(st.lists(st.sampled_from([*"<>&\"'\\|= \n", "&amp;", "</a>", "a"])).map(lambda items: f"a{''.join(items)}z"))
def test_whatever_a_model_writes_in_an_attribute_stays_text(written):
    source = "<p title=Word>1 <a title='Word'>Word</a><img alt=\"Word\"></p>"
    page = BeautifulSoup(translate(source, "html", Identity(lambda _: written)), "html.parser")
    expected = " ".join(written.split())
    assert [tag.attrs for tag in page.find_all()] == [{"title": expected}, {"title": expected}, {"alt": expected}]


FRAGMENTS = ["<p translate=no>", *"<p> </p> <b> </b> <sup> </sup> <sub> </sub> <ruby> <rt> </ruby> <button> </button> <a> </a>".split(),
             "<a title='Word'>", "<img alt=Word>", "<i lang=fr>", "<i translate=yes>", "</i>", "&nbsp;", "Word", "H", "2", " ", "| "]  # fmt: skip


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_every_tag_comes_back_once(page):
    def tags(text):
        return sorted(tag.partition(">")[0].lower().replace('"', "") for tag in text.split("<")[1:])

    assert translate(page, "html", Identity()) == page
    assert tags(translate(page, "html", Reversing())) == tags(page)


def test_a_malformed_section_is_named():
    with pytest.raises(DynfactError, match="line 2: not valid HTML"):
        read("<p>One</p>\n<![what is this]>", "html")
