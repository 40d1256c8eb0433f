"""The published translation models that dynfact suggests. docs/models.md says where these facts come from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair, check_tag, model_tag, primary_language

# The languages of the multilingual models, by their own tags, so that they can be suggested without a download. A model
# that is loaded is asked for its own list.

M2M100_LANGUAGES = """
    af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu hy
    id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru
    sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu
""".split()

NLLB_LANGUAGES = """
    ace_Arab ace_Latn acm_Arab acq_Arab aeb_Arab afr_Latn ajp_Arab aka_Latn als_Latn amh_Ethi apc_Arab arb_Arab
    ars_Arab ary_Arab arz_Arab asm_Beng ast_Latn awa_Deva ayr_Latn azb_Arab azj_Latn bak_Cyrl bam_Latn ban_Latn
    bel_Cyrl bem_Latn ben_Beng bho_Deva bjn_Arab bjn_Latn bod_Tibt bos_Latn bug_Latn bul_Cyrl cat_Latn ceb_Latn
    ces_Latn cjk_Latn ckb_Arab crh_Latn cym_Latn dan_Latn deu_Latn dik_Latn dyu_Latn dzo_Tibt ell_Grek eng_Latn
    epo_Latn est_Latn eus_Latn ewe_Latn fao_Latn fij_Latn fin_Latn fon_Latn fra_Latn fur_Latn fuv_Latn gaz_Latn
    gla_Latn gle_Latn glg_Latn grn_Latn guj_Gujr hat_Latn hau_Latn heb_Hebr hin_Deva hne_Deva hrv_Latn hun_Latn
    hye_Armn ibo_Latn ilo_Latn ind_Latn isl_Latn ita_Latn jav_Latn jpn_Jpan kab_Latn kac_Latn kam_Latn kan_Knda
    kas_Arab kas_Deva kat_Geor kaz_Cyrl kbp_Latn kea_Latn khk_Cyrl khm_Khmr kik_Latn kin_Latn kir_Cyrl kmb_Latn
    kmr_Latn knc_Arab knc_Latn kon_Latn kor_Hang lao_Laoo lij_Latn lim_Latn lin_Latn lit_Latn lmo_Latn ltg_Latn
    ltz_Latn lua_Latn lug_Latn luo_Latn lus_Latn lvs_Latn mag_Deva mai_Deva mal_Mlym mar_Deva min_Latn mkd_Cyrl
    mlt_Latn mni_Beng mos_Latn mri_Latn mya_Mymr nld_Latn nno_Latn nob_Latn npi_Deva nso_Latn nus_Latn nya_Latn
    oci_Latn ory_Orya pag_Latn pan_Guru pap_Latn pbt_Arab pes_Arab plt_Latn pol_Latn por_Latn prs_Arab quy_Latn
    ron_Latn run_Latn rus_Cyrl sag_Latn san_Deva sat_Beng scn_Latn shn_Mymr sin_Sinh slk_Latn slv_Latn smo_Latn
    sna_Latn snd_Arab som_Latn sot_Latn spa_Latn srd_Latn srp_Cyrl ssw_Latn sun_Latn swe_Latn swh_Latn szl_Latn
    tam_Taml taq_Latn taq_Tfng tat_Cyrl tel_Telu tgk_Cyrl tgl_Latn tha_Thai tir_Ethi tpi_Latn tsn_Latn tso_Latn
    tuk_Latn tum_Latn tur_Latn twi_Latn tzm_Tfng uig_Arab ukr_Cyrl umb_Latn urd_Arab uzn_Latn vec_Latn vie_Latn
    war_Latn wol_Latn xho_Latn ydd_Hebr yor_Latn yue_Hant zho_Hans zho_Hant zsm_Latn zul_Latn
""".split()

_MADLAD_LANGUAGES = """
    af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ceb ch ckb co cs cv cy da de dv dz ee el en eo es et
    eu fa ff fi fil fj fo fr fr_CA fy ga gd gl gn gu gv ha haw he hi hmn ho hr ht hu hy id ig io is it iu ja jv ka
    kg kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my ne nl nn no nr
    nv ny oc oj om or os pa pl prs ps pt qu rm rn ro ru rw sa sc sd se sg sh si sk sl sm sn so sq sr ss st su sv sw
    ta te tg th ti tk tn to tr ts tt ug uk ur uz ve vi wa wo xh yi yo zh zh_Hant zu
""".split()
"""Only the larger ones, of over 400."""


@dataclass(frozen=True)
class _Published:
    name: str
    licence: str
    sources: list[str]
    targets: list[str]
    """By the model's own tags."""
    tag_form: str = ""
    """How its vocabulary spells a tag."""


def _opus(name: str, sources: str, targets: str, has_tags: bool = False) -> _Published:
    return _Published(f"Helsinki-NLP/{name}", "CC-BY-4.0", sources.split(), targets.split(), ">>{}<<" * has_tags)


_M2M100 = _Published("facebook/m2m100_418M", "MIT", M2M100_LANGUAGES, M2M100_LANGUAGES, "__{}__")
_MADLAD = _Published("google/madlad400-3b-mt", "Apache-2.0", _MADLAD_LANGUAGES, _MADLAD_LANGUAGES, "<2{}>")
_NLLB = _Published("facebook/nllb-200-distilled-600M", "CC-BY-NC-4.0", NLLB_LANGUAGES, NLLB_LANGUAGES, "{}")
_MULTILINGUAL = [_M2M100, _MADLAD, _NLLB]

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
    _Published("google-t5/t5-base", "Apache-2.0", ["en"], ["de", "fr", "ro"]),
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
    replace(_M2M100, sources=["en"], targets=["ko"]),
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


# Which published models translate a pair, and which of them is the default. Nothing here uses the network.


class Choice(NamedTuple):
    name: str
    target_tag: str
    """Empty if the table has none."""
    licence: str

    @property
    def terms(self) -> str:
        return self.licence + (", non-commercial" if "-NC-" in self.licence else "")


class ModelNeededError(DynfactError):
    """The default model cannot be had. `model` is the one to try, and `advice` leads up to it."""

    def __init__(self, cause: str, pair: LanguagePair) -> None:
        choice = suggestion(pair)
        self.model = choice.name
        self.advice = (
            f"{cause}. `dynfact models -s {pair[0]} -t {pair[1]}` lists the choices. "
            f"To try the multilingual {choice.name} ({choice.terms})"
        )
        super().__init__(f"{self.advice}, add --model {choice.name}")


def default_choice(pair: LanguagePair) -> Choice | None:
    for tag in pair:
        check_tag(tag)
    if primary_language(pair[0]) == primary_language(pair[1]):
        return None
    return next(_serving(DEFAULTS, pair), None)


def choices(pair: LanguagePair) -> list[Choice]:
    """List the models that translate a pair. The default comes first, if there is one."""
    own = _serving(DEFAULTS, pair) if default_choice(pair) else []
    return list(dict.fromkeys([*own, *_serving(_MULTILINGUAL, pair)]))


def suggestion(pair: LanguagePair) -> Choice:
    """Suggest a multilingual model other than the default, or else MADLAD-400, whose list here is incomplete."""
    others = (choice for choice in _serving(_MULTILINGUAL, pair) if choice != default_choice(pair))
    return next(others, Choice(_MADLAD.name, "", _MADLAD.licence))


def _serving(models: list[_Published], pair: LanguagePair) -> Iterator[Choice]:
    for model in models:
        if model_tag(pair[0], model.sources, to_read=True) and (tag := model_tag(pair[1], model.targets)):
            yield Choice(model.name, model.tag_form.format(tag), model.licence)
