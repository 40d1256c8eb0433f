"""French."""

from dynfact.languages.language import Language

FRENCH = Language(
    code="fr",
    negation=r"\b(?:ne|non|sans)\b|\bn['’]",
    articles="le la les l un une".split(),
    plural_endings=[("s", ""), ("x", ""), ("aux", "al")],
    currency_names={"£": "livre"},
    translation_stem="traduc",
    referring_pronouns="il elle ils elles lui leur".split(),
    gendered_pronouns=["il", "elle"],
)
