"""The published translation models that dynfact suggests. docs/models.md says where these facts come from."""

from dataclasses import dataclass, replace

from dynfact.models.published_languages import M2M100_LANGUAGES, MADLAD_LANGUAGES, NLLB_LANGUAGES


@dataclass(frozen=True)
class Published:
    name: str
    licence: str
    sources: list[str]
    targets: list[str]
    """By the model's own tags."""
    tag_form: str = ""
    """How its vocabulary spells a tag."""


def _opus(name: str, sources: str, targets: str, has_tags: bool = False) -> Published:
    return Published(f"Helsinki-NLP/{name}", "CC-BY-4.0", sources.split(), targets.split(), ">>{}<<" * has_tags)


M2M100 = Published("facebook/m2m100_418M", "MIT", M2M100_LANGUAGES, M2M100_LANGUAGES, "__{}__")
MADLAD = Published("google/madlad400-3b-mt", "Apache-2.0", MADLAD_LANGUAGES, MADLAD_LANGUAGES, "<2{}>")
NLLB = Published("facebook/nllb-200-distilled-600M", "CC-BY-NC-4.0", NLLB_LANGUAGES, NLLB_LANGUAGES, "{}")
MULTILINGUAL = [M2M100, MADLAD, NLLB]

# By source language, the targets for which there is an opus-mt-SOURCE-TARGET.
_OPUS_PAIRS = {
    "en": "af az bg ca cs cy da de el eo es et eu fi fr ga gl ha he hi ht hu hy id ig is it mg mk ml mr mt nl ro ru rw "
    "sk sn sq sv sw tl uk ur vi xh",
    "ar": "de el es fr he it pl ru tr",
    "bg": "de es fi fr it ru sv tr uk",
    "ca": "de es fr it nl pt uk",
    "cs": "de fi fr sv uk",
    "da": "de es fi fr no ru",
    "de": "ar bg ca cs da el es et fi fr he hr hu is it lt ms nl no pl uk vi",
    "el": "ar fi fr sv",
    "es": "ar bg ca cs da de el et eu fi fr gl he hr id is it lt nl no pl ro ru sl uk vi",
    "et": "de es fi fr ru sv",
    "fi": "bg cs de el es et fr he hr hu id is it lv nl no ro ru sk sl sv tr uk",
    "fr": "ar bg ca de el es he hr hu id ms no pl ro ru sk sl sv uk vi",
    "he": "ar de es fi fr it ru sv uk",
    "hr": "es fi fr sv",
    "hu": "de fi fr sv uk",
    "id": "es fi fr sv",
    "it": "ar bg ca de es fr is lt ms sv uk vi",
    "ja": "ar bg da de es fi fr he hu it ms nl pl pt ru sv tr vi",
    "ko": "de es fi fr hu ru sv",
    "lt": "de es fr it pl ru sv tr",
    "lv": "es fi fr ru sv",
    "nl": "af ca es fi fr no sv uk",
    "no": "da de es fi fr nl pl ru sv uk",
    "pl": "ar de es fr lt no sv uk",
    "pt": "ca gl uk",
    "ro": "fi fr sv",
    "ru": "ar bg da es et fi fr he lt lv no sl sv uk vi",
    "sk": "es fi fr sv",
    "sl": "es fi fr ru sv uk",
    "sv": "bg cs el es et fi fr he hr hu id is lv nl no ro ru sk sl th uk",
    "tr": "ar az es fr lt sv uk",
    "uk": "bg ca cs de es fi fr he hu it nl no pl pt ru sl sv tr",
    "vi": "de es fr it ru",
    "zh": "bg de fi he it ms nl sv uk vi",
}
_OPUS_INTO_ENGLISH = """
    af ar az bg bn ca cs cy da de eo es et eu fi fr ga gl ha hi ht hu hy id ig is it ja ka ko lv mg mk ml mr mt nl pa pl
    ru rw sk sn sq sv th tl tr uk ur vi xh yo zh
""".split()

DEFAULTS = [
    Published("google-t5/t5-base", "Apache-2.0", ["en"], ["de", "fr", "ro"]),
    *(_opus(f"opus-mt-{source}-en", source, "en") for source in _OPUS_INTO_ENGLISH),
    *(
        _opus(f"opus-mt-{source}-{target}", source, target)
        for source, targets in _OPUS_PAIRS.items()
        for target in targets.split()
    ),
    _opus("opus-mt-en-ar", "en", "ara", has_tags=True),
    _opus("opus-mt-en-zh", "en", "cmn_Hans cmn_Hant", has_tags=True),
    _opus("opus-mt-tc-big-en-pt", "en", "por pob", has_tags=True),
    _opus("opus-mt-en-zlw", "en", "pol", has_tags=True),
    _opus("opus-mt-en-gmq", "en", "nob nno", has_tags=True),
    _opus("opus-mt-en-zls", "en", "hrv slv bos_Latn srp_Cyrl srp_Latn", has_tags=True),
    _opus("opus-tatoeba-en-ja", "en", "ja"),  # opus-mt-en-jap has learnt only from the Bible
    _opus("opus-mt-tc-big-en-tr", "en", "tr"),
    _opus("opus-mt-tc-big-en-lt", "en", "lt"),
    _opus("opus-mt-tc-big-en-lv", "en", "lv"),
    # The vocabulary that opus-mt-tc-big-en-ko has on Hugging Face does not fit its weights.
    replace(M2M100, sources=["en"], targets=["ko"]),
    _opus("opus-mt-roa-en", "pt ro", "en"),
    _opus("opus-mt-gmq-en", "nb nn", "en"),
    _opus("opus-mt-tc-big-zls-en", "bs hr sl sr", "en"),
    _opus("opus-mt-tc-big-el-en", "el", "en"),
    _opus("opus-mt-tc-big-he-en", "he", "en"),
    _opus("opus-mt-tc-big-lt-en", "lt", "en"),
    _opus("opus-mt-tc-big-itc-itc", "ca es fr it pt ro", "cat spa fra ita por ron", has_tags=True),
    _opus("opus-mt-tc-big-itc-tr", "es fr it pt ro", "tr"),
    _opus("opus-mt-tc-big-de-zle", "de", "rus", has_tags=True),
    _opus("opus-mt-tc-big-it-zle", "it", "rus", has_tags=True),
    _opus("opus-mt-tc-big-pt-zle", "pt", "rus", has_tags=True),
    _opus("opus-mt-tc-big-zlw-zle", "cs pl", "rus", has_tags=True),
    _opus("opus-mt-tc-big-zle-de", "ru", "de"),
    _opus("opus-mt-tc-big-zle-it", "ru", "it"),
    _opus("opus-mt-tc-big-zle-pt", "ru", "pt"),
    _opus("opus-mt-tc-big-zle-zlw", "ru", "ces pol", has_tags=True),
    _opus("opus-tatoeba-es-zh", "es", "cmn_Hans cmn_Hant", has_tags=True),
    _opus("opus-tatoeba-de-ro", "de", "ro"),
]
"""The first that has a pair is its default. None of them forbids commercial use."""
