"""Parallel corpora, in the forms that researchers have them."""

import pytest

from dynfact.formats.parallel import read_parallel


def test_stray_breaks_never_shift_an_alignment(tmp_path):
    (tmp_path / "c.en").write_bytes("a\rb\r\nc\u2028d\u2029e\x85f\r\n".encode())
    (tmp_path / "c.de").write_text("x\ny\n")
    assert read_parallel(f"{tmp_path}/c", "en", "de") == [(["a\rb", "c\u2028d\u2029e\x85f"], ["x", "y"])]


SGML = '<{0}set><doc docid="{1}"><seg>{2}</seg></doc><doc docid="{3}"><seg>{4}</seg></doc></{0}set>'


@pytest.mark.parametrize(
    ("corpus", "files"),
    [
        ("c", {"c.en": "<d>\na\n<d>\nb\n", "c.de": "<d>\nx\n<d>\ny"}),
        ("c", {"c.en": "a\nb\n", "c.de": "x\ny\n", "c.docids": "10\n2\n\n"}),
        ("c", {"c-src.en.sgm": SGML.format("src", 1, "a", 2, "b"), "c-ref.de.sgm": SGML.format("ref", 2, "y", 1, "x")}),
        (
            "one.xml,two.xml",
            {"one.xml": SGML.format("src", 1, "a", 2, "b"), "two.xml": SGML.format("src", 1, "x", 2, "y")},
        ),
        ("c.jsonl", {"c.jsonl": '{"doc": 1, "en": "a", "de": "x"}\n{"doc": 2, "src": "b", "tgt": "y"}\n'}),
        (
            "c.xml",
            {
                "c.xml": "<dataset>"
                + "".join(
                    f'<doc><src lang="en"><seg id="1">{a}</seg></src><ref lang="de"><seg id="1">{b}</seg></ref></doc>'
                    for a, b in ("ax", "by")
                )
                + "</dataset>"
            },
        ),
        (
            "tags",
            {
                f"tags.{lang}": "".join(f"<url>u</url>\n<talkid>{n}</talkid>\n{line}\n" for n, line in enumerate(lines))
                for lang, lines in [("en", "ab"), ("de", "xy")]
            },
        ),
    ],
)
def test_parallel_corpora_in_each_research_format(tmp_path, monkeypatch, corpus, files):
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert read_parallel(corpus, "en", "de") == [(["a"], ["x"]), (["b"], ["y"])]
