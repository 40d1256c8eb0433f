"""Languages of which only a few facts are known. One that gains rules moves to a file of its own."""

from dynfact.languages.language import Language

_IBERIAN_PLURALS = [("s", ""), ("es", "")]
_IBERIAN_INFINITIVES = ["r", "re", "se"]

OTHERS = [
    Language(code="ca", plural_endings=_IBERIAN_PLURALS, infinitive_endings=_IBERIAN_INFINITIVES),
    Language(
        code="es",
        plural_endings=_IBERIAN_PLURALS,
        infinitive_endings=_IBERIAN_INFINITIVES,
        currency_names={"$": "dólar", "£": "libra"},
        translation_stem="tradu",
    ),
    Language(
        code="pt", plural_endings=_IBERIAN_PLURALS, infinitive_endings=_IBERIAN_INFINITIVES, translation_stem="tradu"
    ),
    Language(
        code="it",
        plural_endings=[("i", "o"), ("i", "e"), ("e", "a")],
        infinitive_endings=["re", "rsi"],
        translation_stem="trad(?:u|ot)",
    ),
    Language(code="nl", plural_endings=[("s", ""), ("en", "")], infinitive_endings=["n"], has_compounds=True),
    *(Language(code=code, has_compounds=True) for code in ("da", "fi", "is", "nb", "nn", "no", "sv")),
    Language(
        code="ru",
        code_page="cp1251",
        infinitive_endings=["ть", "ти", "чь", "ся", "сь"],
        currency_names={"€": "евро", "$": "доллар"},
    ),
    Language(code="pl", code_page="cp1250", infinitive_endings=["ć", "c"]),
    Language(code="hu", code_page="cp1250", has_compounds=True),
    Language(code="et", code_page="cp1257", has_compounds=True),
    Language(code="lb", capitals_mark_names=False, has_compounds=True),
    Language(code="el", code_page="cp1253"),
    Language(code="tr", code_page="cp1254"),
    Language(code="ko", code_page="cp949", capitals_mark_names=False),
    Language(code="he", code_page="cp1255", capitals_mark_names=False),
    *(Language(code=code, code_page="cp1256", capitals_mark_names=False) for code in ("ar", "fa")),
    *(Language(code=code, capitals_mark_names=False) for code in ("hi", "th")),
    *(Language(code=code, code_page="cp1250") for code in ("bs", "cs", "hr", "sk", "sl", "sq")),
    *(Language(code=code, code_page="cp1251") for code in ("be", "bg", "mk", "uk")),
    *(Language(code=code, code_page="cp1257") for code in ("lt", "lv")),
]


JAPANESE = Language(
    code="ja",
    code_page="cp932",
    has_spaces=False,
    capitals_mark_names=False,
    bleu_tokenizer="char",
    currency_names={"€": "ユーロ", "$": "ドル", "¥": "円"},
    translation_stem="訳",
    referring_pronouns=["彼", "彼女"],
    gendered_pronouns=["彼", "彼女"],
)
