"""Making Word documents of a few paragraphs."""

import io
import zipfile

MAIN = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
W = f"{{{MAIN}}}"
ROOTS = {"comments": "comments", "document": "document", "header": "hdr", "footer": "ftr", "footnotes": "footnotes", "endnotes": "endnotes", "styles": "styles"}  # fmt: skip
BOLD, ITALIC = "<w:b/>", "<w:i/>"


def run(text, style=""):
    return holding(f'<w:t xml:space="preserve">{text}</w:t>', style)


def holding(xml, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr>{xml}</w:r>"


def paragraph(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def sign(role):
    return holding(f'<w:fldChar w:fldCharType="{role}"/>')


def field(instruction, result):
    return (
        sign("begin") + holding(f"<w:instrText>{instruction}</w:instrText>") + sign("separate") + result + sign("end")
    )


def link(content):
    return f'<w:hyperlink w:anchor="a">{content}</w:hyperlink>'


def box(content):
    inner = f"<w:txbxContent>{paragraph(content)}</w:txbxContent>"
    choice = f"<x:Choice><w:drawing><x:anchor>{inner}</x:anchor></w:drawing></x:Choice>"
    return holding(
        f"<x:AlternateContent>{choice}<x:Fallback><w:pict>{inner}</w:pict></x:Fallback></x:AlternateContent>"
    )


def relationships(targets):
    listed = "".join(f'<Relationship Type="r/{kind}" Target="{target}"/>' for kind, target in targets.items())
    return f"<Relationships>{listed}</Relationships>"


def package(body, **others):
    parts = {"document": f"<w:body>{body}</w:body>", **others}
    with zipfile.ZipFile(result := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", relationships({"officeDocument": "/word/document.xml"}))
        archive.writestr("word/_rels/document.xml.rels", relationships({kind: f"{kind}.xml" for kind in others}))
        archive.writestr("word/media/Image.png", bytes(range(256)))
        for kind, content in parts.items():
            root = f'<w:{ROOTS[kind]} xmlns:w="{MAIN}" xmlns:x="x">{content}</w:{ROOTS[kind]}>'
            archive.writestr(f"word/{kind}.xml", f'<?xml version="1.0" encoding="UTF-8"?>\r\n{root}')
    return result.getvalue()


def unpacked(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
