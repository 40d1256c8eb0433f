"""French."""

from dynfact.languages.language import Language

FRENCH = Language(
    code="fr",
    plural_endings=[("s", ""), ("x", ""), ("aux", "al")],
    currency_names={"£": "livre"},
    translation_stem="traduc",
    referring_pronouns="il elle ils elles lui leur".split(),
    gendered_pronouns=["il", "elle"],
)
