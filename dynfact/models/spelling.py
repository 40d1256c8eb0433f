"""T5's vocabulary has no Ä and no Ö, so it writes `<unk>nderung` and `<unk>sterreich`.

Forbidding `<unk>` would keep it from the right word. The rest of the word tells which letter it means.
"""

import re

UNKNOWN = "\ufffd"

_AFTER_A = "nder|rz|rg|rm|ra\\b|ren|gy|gä|hn|hr|lt[el]|uß|uss|pf|qu|th|tn|tz|sth|ste\\b|sten|mt|ng|cht|bt|ck|on"
_AFTER_O = "st|ff|fen|l|k|rt|de|di|dn|se|z|c"


def lacks_capital_umlauts(language: str, pieces: dict[str, int]) -> bool:
    return language == "de" and "ä" in pieces and "Ä" not in pieces


def spell_capital_umlauts(text: str) -> str:
    """Replace each `UNKNOWN` that begins a German word."""
    for letter, rest in (("Ä", _AFTER_A), ("Ö", _AFTER_O)):
        text = re.sub(rf"(?<!\w){UNKNOWN}(?={rest})", letter, text)
    return text
