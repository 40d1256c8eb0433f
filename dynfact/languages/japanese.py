"""Japanese."""

from dynfact.languages.language import Language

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
