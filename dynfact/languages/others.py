"""Languages of which only a few facts are known. One that gains rules moves to a file of its own."""

from dynfact.languages.language import Language

_IBERIAN_PLURALS = [("s", ""), ("es", "")]

OTHERS = [
    Language(code="ca", plural_endings=_IBERIAN_PLURALS),
    Language(code="es", plural_endings=_IBERIAN_PLURALS, currency_names={"$": "dólar", "£": "libra"}),
    Language(code="pt", plural_endings=_IBERIAN_PLURALS, translation_stem="traduç"),
    Language(code="it", plural_endings=[("i", "o"), ("i", "e"), ("e", "a")], translation_stem="traduz"),
    Language(code="nl", plural_endings=[("s", ""), ("en", "")]),
    Language(
        code="ro", code_page="cp1250", plural_endings=[("i", ""), ("e", ""), ("uri", "")], currency_names={"£": "lir"}
    ),
    Language(code="ru", code_page="cp1251", currency_names={"€": "евро", "$": "доллар"}),
    Language(code="el", code_page="cp1253"),
    Language(code="tr", code_page="cp1254"),
    Language(code="ko", code_page="cp949", capitals_mark_names=False),
    Language(code="he", code_page="cp1255", capitals_mark_names=False),
    *(Language(code=code, code_page="cp1256", capitals_mark_names=False) for code in ("ar", "fa")),
    *(Language(code=code, capitals_mark_names=False) for code in ("hi", "lb", "th")),
    *(Language(code=code, code_page="cp1250") for code in ("bs", "cs", "hr", "hu", "pl", "sk", "sl", "sq")),
    *(Language(code=code, code_page="cp1251") for code in ("be", "bg", "mk", "uk")),
    *(Language(code=code, code_page="cp1257") for code in ("et", "lt", "lv")),
]
