import re
from html import unescape

import pytest
from backends import Identity, Reversing, texts
from hypothesis import given
from hypothesis import strategies as st
from web_pages import read, sentences, source_and_translation, translate

from dynfact import DynfactError

# What stands in «» is translated, and nothing else is.
PAGES = [
    "---\ntitle: «Tea»\nsidebar_label: «Brewing»\nslug: tea\n---\n\nimport Tabs from '@theme/Tabs';\nimport {\n\n  A } from 'a'\n\n«Text»\n",
    "export const Note = ({children}) => (\n  <p>Don't {children} (\n\n  here</p>\n);\n\nexport const a =\n\n  /[})']/;\n\n«Text»\n",
    "«Wait» {time} «or» {items.map(it => `${it} }`).join('} ')} «minutes». {/* it's a note */}\n\n{/* one\n\ntwo */}\n",
    "<Timer minutes={a > 1 ? 2 : 3} style={{color: 'green'}} {...rest} open />\n«Text»\n",
    '<Tabs>\n  <TabItem value="green tea" label="«Green tea»">\n      «Use water».\n\n      - «Item»\n      ```js\n      code\n      ```\n      «More»\n      </TabItem>\n</Tabs>\n',
    '<Card\n  title="«First steps»"\n  icon={<Icon name="a b" />}\n\n  href="/a"\n>\n  ## «Title» {#own}\n</Card>\n',
    '> <Card\n>   title="«Title»"\n> >\n> «Text»\n> </Card>\n',
    '«Click» <Icon name="save it" /> «or» <Link to={a.b}>«this»</Link>, <>«here»</> <Ui.Key>«now»</Ui.Key>.\n',
    "«Keep it» &lt; 80 «and write» \\{name\\} «at» https://x.org/{id}/{b} «or» `{a}`.\n",
    '<CodeBlock title="src/app.js">\n  say it\n</CodeBlock>\n\n<Tab label="npm" lang="js">\n«One» <code>say it</code>\n</Tab>\n',
    '<div className="notranslate">\n\nKept\n\n<b title="Kept too" />\n</div>\n\n«One» <span translate="no">Acme</span>\n',
    "<details>\n  <summary>«Title»</summary>\n\n  «Text»\n</details>\n",
    "<Card>«One»</Card>\n<Card>«Two»</Card>\n\n| «One» | {a} |\n|---|---|\n| <B>«Two»</B> | «Three»<br/>«Four» |\n",
    "# «One» \\{#one}\n\n## «Two» {/* #two */}\n\n## «Three» [#three]\n\n<!-- a\n\nnote -->\n:::tip[«Mind»]\n«Text» $a_{b}$\n:::\n",
]  # fmt: skip


@pytest.mark.parametrize("page", PAGES)
def test_what_is_translated(page):
    source, expected = source_and_translation(page)
    assert translate(source, "mdx") == expected
    assert translate(source, "mdx", Identity()) == source


def test_elements_on_a_line_each_are_no_sentence():
    page = "<Card>First steps</Card>\n<Card>Our prices</Card>\n\n<td>One</td><td>two</td>\n"
    assert sentences(page, "mdx") == ["First steps", "Our prices", "One", "two"]


SIGNS = [*"{}<>&\"'`\\*$ \n", "a", "import ", "export ", "<A>", "</A>", "{/*", "&lt;", "<!--"]


@given(st.lists(st.sampled_from(SIGNS), max_size=10).map(lambda signs: " ".join(f"{''.join(signs)}z".split())))
def test_whatever_a_model_writes_stays_text(written):
    source = 'Word\n\n<A title="Word">\n    Word\n</A>\n'
    translation = translate(source, "mdx", Identity(lambda _: written))
    found = re.fullmatch(r'(.+)\n\n<A title="([^"]+)">\n    (.+)\n</A>\n', translation)
    assert unescape(found[2]) == written
    for paragraph in found[1], found[3]:
        assert not re.search(r"[{<]|^(?:import|export) ", re.sub(r"\\.", "_", paragraph))
        assert unescape(re.sub(r"\\(.)", r"\1", paragraph)) == written
    assert len(texts(read(translation, "mdx"))[0]) >= 2


FRAGMENTS = [*"\n\n\n  *`|'", "    ", "Word", "> ", "- ", "# ", "---", "<A>", "</A>", '<B title="Some text" c={1} />', "{a.b}",
             "import a from 'a'", "<code>", "</code>", "{/* c */}", "[a](b)", "```", ":::"]  # fmt: skip


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map(lambda items: "\n" + "".join(items)))
def test_identity_holds_and_no_code_is_lost(page):
    try:
        assert translate(page, "mdx", Identity()) == page
    except DynfactError as error:
        assert "not valid MDX" in str(error) and "import" in page
        return
    translation = translate(page, "mdx", Reversing())
    for code in ("{a.b}", "c={1} />", "{/* c */}"):
        assert translation.count(code) == page.count(code)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("One\n\nTwo {three\n\nfour\n", "line 3: not valid MDX: a } is missing"),
        ("One\n\nexport const a = (\n\nTwo\n", r"line 3: not valid MDX: a \) is missing"),
        ("{" * 5000, "line 1: .* nested more than 100 deep"),
        ("{<a b=" * 5000, "line 1: .* nested more than 100 deep"),
    ],
    ids=["expression", "export", "deep", "deep-tags"],
)
def test_a_malformed_page_is_named(page, cause):
    with pytest.raises(DynfactError, match=cause):
        read(page, "mdx")
