"""A user's language tags, and the tags that each multilingual model has for them."""

import pytest
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M100_CODES
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART50_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

from dynfact.errors import DynfactError
from dynfact.languages import language_of
from dynfact.languages.codes import closest_language, language_name, primary_language, script_of
from dynfact.models.importers.vocabulary import LanguageTags
from dynfact.models.published import M2M100_LANGUAGES, NLLB_LANGUAGES
from dynfact.text.words import stemmer

# Each of NLLB's tags whose language is usually written with another code than its first three letters.
USUAL_NLLB = dict(
    it.split("=")
    for it in """
    afr=af aka=ak amh=am arb=ar asm=as ayr=ay azj=az bak=ba bam=bm bel=be ben=bn bod=bo bos=bs bul=bg cat=ca ces=cs
    cym=cy dan=da deu=de dik=din dzo=dz ell=el eng=en epo=eo est=et eus=eu ewe=ee fao=fo pes=fa fij=fj fin=fi fra=fr
    fuv=ff gla=gd gle=ga glg=gl grn=gn guj=gu hat=ht hau=ha heb=he hin=hi hrv=hr hun=hu hye=hy ibo=ig ind=id isl=is
    ita=it jav=jv jpn=ja kan=kn kas=ks kat=ka knc=kr kaz=kk khm=km kik=ki kin=rw kir=ky kon=kg kor=ko kmr=ku lao=lo
    lvs=lv lim=li lin=ln lit=lt ltz=lb lug=lg mal=ml mar=mr mkd=mk plt=mg mlt=mt khk=mn mri=mi zsm=ms mya=my nld=nl
    nno=nn nob=nb npi=ne nya=ny oci=oc gaz=om ory=or pan=pa pol=pl por=pt prs=fa-AF pbt=ps quy=qu ron=ro run=rn rus=ru
    sag=sg san=sa sin=si slk=sk slv=sl smo=sm sna=sn snd=sd som=so sot=st spa=es als=sq srd=sc srp=sr ssw=ss sun=su
    swe=sv swh=sw tam=ta tat=tt tel=te tgk=tg tgl=tl tha=th tir=ti tsn=tn tso=ts tuk=tk tur=tr twi=tw uig=ug ukr=uk
    urd=ur uzn=uz vie=vi wol=wo xho=xh ydd=yi yor=yo zho=zh zul=zu
    """.split()
)


def tags_of(family, pieces):
    return LanguageTags("it", family, dict.fromkeys(pieces, 0))


NLLB = tags_of("m2m_100", NLLB_CODES)
M2M100 = tags_of("m2m_100", [f"__{code}__" for code in M2M100_CODES["m2m100"]])
MBART50 = tags_of("mbart", MBART50_CODES)


def test_the_listed_languages_are_those_of_transformers():
    assert (sorted(NLLB_CODES), sorted(M2M100_CODES["m2m100"])) == (NLLB_LANGUAGES, M2M100_LANGUAGES)


def test_every_language_of_nllb():
    for piece in NLLB_CODES:
        code, script = piece.split("_")
        language, dash, region = USUAL_NLLB.get(code, code).partition("-")
        spellings = [piece, f"{code}-{script}", f"{language}-{script}{dash}{region}"]
        if piece == "sat_Beng":
            spellings = [piece, "sat-Olck"]
        if sum(other.startswith(code) for other in NLLB_CODES) == 1:
            spellings += [code, language + dash + region]
        assert [NLLB.piece(it) for it in spellings] == [piece] * len(spellings), spellings


def test_every_language_of_m2m100():
    longer = {short: long for long, short in USUAL_NLLB.items()} | {"ns": "nso", "no": "nob"}
    for code in M2M100_CODES["m2m100"]:
        spellings = [code, longer.get(code, code).upper()]
        assert [M2M100.piece(it) for it in spellings] == [f"__{code}__"] * 2, spellings


def test_every_language_of_mbart50():
    longer = {short: long for long, short in USUAL_NLLB.items()}
    for piece in MBART50_CODES:
        spellings = [piece, piece[:2], longer[piece[:2]]]
        assert [MBART50.piece(it) for it in spellings] == [piece] * 3, spellings


@pytest.mark.parametrize(
    ("tag", "pieces"),
    [
        ("pt-BR", "por_Latn __pt__ pt_XX"),
        ("es-419", "spa_Latn __es__ es_XX"),
        ("ko-KR", "kor_Hang __ko__ ko_KR"),
        ("ar-SA", "arb_Arab __ar__ ar_AR"),
        ("fa-IR", "pes_Arab __fa__ fa_IR"),
        ("fil-PH", "tgl_Latn __tl__ tl_XX"),
        ("iw", "heb_Hebr __he__ he_IL"),
        ("zh", "zho_Hans __zh__ zh_CN"),
        ("zh-Hans", "zho_Hans __zh__ zh_CN"),
        ("zh-SG", "zho_Hans __zh__ zh_CN"),
        ("zh-TW", "zho_Hant - -"),
        ("zh-Hans-HK", "zho_Hans __zh__ zh_CN"),
        ("no", "nob_Latn __no__ -"),
        ("nn", "nno_Latn - -"),
        ("sr-RS", "srp_Cyrl __sr__ -"),
        ("sr-Latn", "- - -"),
        ("sr@latin", "- - -"),
        ("az-Arab", "- - -"),
        ("tlh", "- - -"),
    ],
)
def test_a_target_keeps_its_script_or_is_refused(tag, pieces):
    for tags, piece in zip((NLLB, M2M100, MBART50), pieces.split(), strict=True):
        if piece == "-":
            with pytest.raises(DynfactError, match=f"no language {tag} "):
                tags.piece(tag)
        else:
            assert tags.piece(tag) == piece


def test_the_tags_of_opus_mt():
    tags = tags_of("marian", [f">>{it}<<" for it in "cmn cmn_Hans cmn_Hant hbs mol pob por ron srp_Latn yue".split()])
    expected = {"pt": "por", "pt-PT": "por", "pt_BR": "pob", "zh": "cmn_Hans", "zh-TW": "cmn_Hant", "yue-HK": "yue"}
    expected |= {"ro": "ron", "sr-Latn": "srp_Latn"}
    assert {tag: tags.piece(tag).strip("<>") for tag in expected} == expected


@pytest.mark.parametrize(
    ("tag", "primary", "script", "name"),
    [
        ("de", "de", "Latn", "German"),
        ("deu", "de", "Latn", "German"),
        ("PT_br", "pt", "Latn", "Portuguese (Brazil)"),
        ("zh-TW", "zh", "Hant", "Chinese (Traditional, Taiwan)"),
        ("cmn_Hans", "zh", "Hans", "Chinese (Simplified)"),
        ("sr_RS.UTF-8@latin", "sr", "Latn", "Serbian (Latin, Serbia)"),
        ("l1", "l1", None, "l1"),
    ],
)
def test_a_tag_is_read_as_it_is_typed(tag, primary, script, name):
    assert (primary_language(tag), script_of(tag), language_name(tag)) == (primary, script, name)
    assert language_of(tag).code == primary


def test_a_region_does_not_lose_a_language_its_stemmer():
    assert stemmer("de-AT")("Häuser") == stemmer("deu")("Häuser") == "haus"


def test_the_nearest_region_is_chosen():
    assert closest_language("es-MX", ["es-ES", "es-419", "pt-BR"]) == "es-419"
    assert closest_language("en-GB", ["en-US", "EN_gb", "en"]) == "EN_gb"
    assert closest_language("de", ["de-AT", "de-DE"]) == "de-DE"
    assert closest_language("zh-Hans", ["zh-TW", "zh-HK"]) is None
