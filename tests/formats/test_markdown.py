import re
import tomllib

import pytest
import yaml
from backends import Identity, Reversing, texts
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from web_pages import read, sentences, source_and_translation, translate

from dynfact import DynfactError

# What stands in «» is translated, and nothing else is.
PAGES = [
    "«Old»[^age] «bridge».[^2]\n\n[^age]: «Romans».\n[^2]: «No cars».\n\n    «More».\n\n        code\n\n    - «Item»\n\n«After».\n",
    "> [!NOTE]\n> «Read this».\n\n> [!tip]- «A title»\n> «Text»\n",
    '!!! note "«A title»"\n    «One».\n\n    «Two».\n\n        code\n\n    ??? tip inline end\n        «Three»\n!!! warning\n\n    «Four»\n',
    '- «Item»\n\n    === "«First»"\n\n        «One»\n\n        ```sh\n        code\n        ```\n',
    ":::note\n«One»\n:::\n\n::: warning «A title»\n«Two»\n:::\n:::tip[«Title»]\n\n«Three»\n\n:::\n",
    '::: {.callout-note title="«Title»"}\n«One»\n:::\n\n/// details | «Title»\n    open: true\n\n«Two»\n///\n',
    "::: package.module\n  options:\n    members: false\n\n«Text»\n",
    "(my-label)=\n«Text»\n\n% a comment\n\n+++\n",
    "````{admonition} «A title»\n:class: tip\n\n«One»\n```python\ncode\n```\n````\n«Two»\n",
    ":::{versionadded} 1.2 «Now faster»\n:::\n:::{code-block} python\n:caption: «An example»\ncode here\n:::\n",
    "```{figure} a.png\n:alt: «A door»\n:name: door\n\n«The caption»\n```\n```{eval-rst}\nSome text\n```\n",
    "```{toctree}\n:maxdepth: 2\n\nintro\n«First steps» <start>\n```\n```{glossary}\nA term\n    «Its meaning».\n\nOther\n  «More»\n```\n",
    "«See» {ref}`«the guide» <my-label>`, {func}`a.b` «and» {doc}`intro`.\n",
    "---\ntitle: «A page»\nslug: a-page\ndescription: \"«About it»\"  # why\nnav:\n  title: Kept\n---\n«Text»\n",
    '+++\ntitle = "«A page»"\nslug = "a"\n[menu]\ntitle = "Kept"\n+++\n«Text»\n',
    "title: «A page»\nauthors: Kept\n\n«Text»\n",
    "«Term»\n:   «One».\n\n    «Two».\n: «Three»\n\na.  «First»\nb.  «Second»\n",
    "[TOC]\n\n«Text»\n{: .lead }\n\n--8<-- \"some file.md\"\n\n*[HTML]: «A language»\n\n$$\na\n\nb\n$$\n\n{% include note.html %}\n",
    "«Press» ++ctrl+c++ :smile: «for» $a_b$, {{ page.name }} «or» ==«this»==, H~2~O «at» https://x.org/_a_/.\n",
    '![«A door»](a.png "«Open»"){ width=3 } [«Go»](b.md){ .button } [«it»][no.such] [`a`][] [«so»]{.red}\n\n[c]: d.md "«Title»"\n',
    '«Press» <kbd>Esc</kbd> <span translate="no">Acme *Two*</span> <i lang="de">also</i> <img alt="«here»">.\n',
    '<div translate="no">\n\nKept *text*\n\n</div>\n\n«One»\n\n<div lang="de">\n\nDas Gift\n\n</div>\n\n«Two»\n',
    '<details markdown>\n<summary>«Title»</summary>\n\n«One»\n</details>\n\n<div class="grid" markdown>\n[«Go»](a_b.md)\n</div>\n',
    '> <p>«One»</p>\n> <p><img\n> alt="«Two»">\n> </p>\n',
    "| «One» | `a|b` |\n|---|\n| «Two»&nbsp;«m» | «Three» |\n",
    '«Read» [«the list»]({{< ref "a b.md#c" >}}), [«this»]({% link a.md %}) «and» [«that»][d].\n\n[d]: {{< relref "e" >}}\n',
    '«Run»:\n{{< highlight python >}}\nfor a in b:\n\n    say("it")\n{{< /highlight >}}\n«Or» {{< code >}}say it{{< /code >}}.\n',
    '{{< figure src="a b.jpg" alt="«Roses»" caption="«In summer»" >}}\n\n{{< figure\n  class="wide one"\n  title="«A rose»"\n>}}\n',
    '{{% note title="«Mind»" %}}\n«One» {{< tip id="a b" text="«Two»" >}} {{< b >}}«three»{{< /b >}}\n{{% /note %}}\n',
    '{{< code file="a.go" >}}\n\n«One»\n\n{{< code >}}\nsay it\n{{< /code >}}\n{{< tab codelang="sh" >}}\nsay it\n{{< /tab >}}\n',
    "«Bees fly» [@miller2019; @garden-survey, p. 12], «as» @brown_water [chap. 2] «and» @fig-summer «show».\n",
    "«Some disagree» [«see» @young2001, chap. 3; «also» -@winter, pp. 3-5 «and later»].^[«A note».] [«Ask» @me](a)\n",
    "- [x] «Done»\n- [ ] «Costs» \\$5\n",
]  # fmt: skip


@pytest.mark.parametrize("page", PAGES)
def test_what_is_translated(page):
    source, expected = source_and_translation(page)
    assert translate(source, "markdown") == expected
    assert translate(source, "markdown", Identity()) == source


def test_a_footnote_of_several_lines_is_one_text_and_a_row_of_links_is_not():
    page = "[^1]: It was built\n    by the\nRomans.\n\n[Home](a) | [Our prices](b)\n\nUse rows[a][b].\n"
    assert sentences(page, "markdown") == ["It was built by the Romans.", "Home", "Our prices", "Use rows[a][b]."]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("# Big guide\n## Rain water ##\n", '# GUIDE BIG<a id="big-guide"></a>\n## WATER RAIN<a id="rain-water"></a> ##\n'),
        ("Rain water\n---\n[Up](#rain-water)", 'WATER RAIN<a id="rain-water"></a>\n---\n[UP](#rain-water)'),
        ("\n# Café & `a_b`", '\n# `a_b` & CAFÉ<a id="café--a_b"></a><a id="cafe-a_b"></a>'),
        ("# A b\n# A b\n", '# B A<a id="a-b"></a>\n# B A<a id="a-b-1"></a><a id="a-b_1"></a>\n'),
        ("# A b {#own}\n# C d { #own2 .x }\n# E f {: .x }", '# B A {#own}\n# D C { #own2 .x }\n# F E<a id="e-f"></a> {: .x }'),
        ('\n# A b<a id="old"></a>', '\n# B A<a id="a-b"></a><a id="old"></a>'),
        ("Hi\n(label)=\n## A b\n\nC d\n---\n", 'HI\n\n<a id="a-b"></a>\n\n(label)=\n## B A\n\n<a id="c-d"></a>\n\nD C\n---\n'),
        ("\n# A b\n`a/{b}`,\n", '\n# B A<a id="a-b"></a>\n`a/{b}`,\n'),
        ("# Same\n# Words\n", "# SAME\n# WORDS\n"),
        ("# Only title\n\nText\n", "# TITLE ONLY\n\nTEXT\n"),
    ],
)  # fmt: skip
def test_a_heading_keeps_its_old_id(page, expected):
    assert translate(page, "markdown", Reversing()) == expected


def test_a_translation_is_read_without_the_ids_that_it_was_given():
    translation = translate("# Big guide\n## Rain water\n", "markdown", Reversing())
    (document,) = read(translation, "markdown", side="hypothesis").documents
    assert [slot.parts for slot in document.slots] == [["GUIDE BIG"], ["WATER RAIN"]]


def test_emphasis_that_its_signs_cannot_mark_is_written_with_tags():
    assert translate("a _bc_ d", "markdown", Identity(lambda _: "一二三四五六")) == "一二<em>三四</em>五六"


def test_signs_are_escaped_in_a_way_that_mkdocs_knows_too():
    assert translate("Word", "markdown", Identity(lambda _: "<b> &amp; ~~a")) == "&lt;b> &amp;amp; &#126;&#126;a"


SIGNS = [*"*_`[]<>&|#-+!:=%$^{}()\\\"'~ \n", "a", "1. ", "<b>", "&amp;", "](x)", ": ", "\n\n", "---", "!!! "]
WRITTEN = st.lists(st.sampled_from(SIGNS), max_size=12).map(lambda signs: f"{''.join(signs)}z".strip())


@given(WRITTEN)
def test_whatever_a_model_writes_stays_text_in_any_block(written):
    source = "# Word\n\n> - Word  \n>   Word\n\n| Word |\n|---|\n\n![Word](a)\n"
    translation = translate(source, "markdown", Identity(lambda _: written))
    page = BeautifulSoup(MarkdownIt().enable(["table", "strikethrough"]).render(translation), "html.parser")
    names = [tag.name for tag in page.find_all() if not tag.get("id")]
    assert names == "h1 blockquote ul li br table thead tr th p img".split()
    assert [page.h1.text.split(), page.li.text.split(), page.th.text.split()] == [
        written.split() * count for count in (1, 2, 1)
    ]


@given(WRITTEN)
def test_whatever_a_model_writes_stays_text_in_front_matter_and_in_a_note(written):
    backend = Identity(lambda _: written)
    for source, load in [("---\ntitle: Word\nb: 1\n---\n", yaml.safe_load), ('+++\ntitle = "Word"\nb = 1\n+++\n', tomllib.loads)]:  # fmt: skip
        assert load(translate(source, "markdown", backend)[4:-4]) == {"title": written, "b": 1}
    translation = translate('!!! note "Word"\n    Word\n\n[^1]: Word\n', "markdown", backend)
    assert re.fullmatch(r'!!! note "[^"\n]+"\n    \S.*\n\n\[\^1\]: \S.*\n', translation)
    assert len(texts(read(translation, "markdown"))[0]) == 3


def test_a_folded_description_is_one_text():
    translation = translate(
        "---\ndescription: >\n  One\n  two\nb: 1\n---\n", "markdown", Identity(lambda it: f"{it}: no")
    )
    assert translation == '---\ndescription: "One two: no"\nb: 1\n---\n'


FRAGMENTS = [*"\n\n\n  \t*_[]`|", "    ", "Word", "> ", "- ", "# ", "[^1]: ", ": ", "!!! a", ' "T"', ":::", "```", "{note}", "{glossary}", "$$",
             "![a b](c)", "](u)", "<div translate=no>", "</div>", "<sup>", "</sup>", "{#a}", "---", "^", "&nbsp;", "[x] "]  # fmt: skip


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map(lambda items: "\n" + "".join(items)))
def test_identity_holds_for_any_dialect(page):
    assert translate(page, "markdown", Identity()) == page
    assert translate(page, "markdown", Reversing()).count("](c)") == page.count("](c)")


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("---\nslug: a\ntitle: One: two\n---\n", "line 3: the front matter is not valid YAML"),
        ("+++\ntitle = One\n+++\n", "line 2: the front matter that begins here is not valid TOML"),
        ("Text\n\n" + ": " * 500 + "deep", "line 3: .* nested more than 100 deep"),
    ],
    ids=["yaml", "toml", "deep"],
)
def test_a_malformed_page_is_named(page, cause):
    with pytest.raises(DynfactError, match=cause):
        read(page, "markdown")
