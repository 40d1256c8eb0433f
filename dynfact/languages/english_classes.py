"""Which English words are nouns and which are verbs, with the tagger's mistakes in terse text put right."""

from collections.abc import Sequence
from functools import lru_cache

from dynfact.languages.tagging import Tagged, WordClass, tag, tagger

_FINITE = ("VVB", "VVZ", "VVD", "VBB", "VBZ", "VBD", "VHB", "VHZ", "VHD", "VDB", "VDZ", "VDD", "VM0")
_BEGINS_OBJECT = ("AT0", "DT0", "DPS", "PNP")
_BEFORE_NOUN = ("AT0", "DT0", "DPS", "AJ0", "NN0", "NN1")
_AFTER_PHRASE = ("PR", "AV", "CJS", "CJT", "TO", "VB", "VH", "VM")
_BEFORE_VERB = ("", "PNP", "XX0", "AV0", "TO0")
_NOUNS = ("NN0", "NN1", "NN2")
_VERB_BEHIND_NOUN = 2.5  # nats by which a word may be likelier as a noun, and still begin an order


@lru_cache(maxsize=2**10)
def word_classes(text: str) -> list[tuple[int, int, WordClass]]:
    words = tag(text, "en")
    return [(word.start, word.end, _class_of(words, index)) for index, word in enumerate(words)]


def stands_alone(text: str, start: int, end: int) -> bool:
    """Not so the `file` of "file size", "the size of the file" or "saving files", which may all become compounds."""
    words = tag(text, "en")
    own = [word.tag for word in words if word.start < end and start < word.end]
    earlier = (word.tag for word in reversed(words) if word.end <= start and word.tag not in _BEFORE_NOUN)
    is_complement = next(earlier, "") in ("PRF", "PRP", "VVG")
    after = next((word for word in words if word.start >= end), None)
    is_last = after is None or after.text in ".;:!?" or after.tag.startswith(_AFTER_PHRASE)
    return bool(own) and own[-1] in _NOUNS and is_last and not is_complement


def _class_of(words: Sequence[Tagged], index: int) -> WordClass:
    word = words[index]
    before = words[index - 1].tag if index else ""
    after = words[index + 1].tag if index + 1 < len(words) else ""
    if word.tag in _NOUNS:
        has_object = after in ("AT0", "DPS") and before in _BEFORE_VERB
        if has_object or before == "VM0" or (index == 0 and _is_an_order(words)) or _is_the_missing_verb(words, index):
            return "verb"
        return "other" if len(words) == 1 else "noun"
    if not word.tag.startswith("VV"):
        return "name" if word.tag == "NP0" else "other"
    if word.tag == "VVG":  # "routing methods" and "for processing" are nouns
        return "verb" if after in _BEGINS_OBJECT or before.startswith("VB") else "other"
    is_label = word.text[0].isupper() and before.startswith(("VV", "PRP", "PUQ"))  # "choose Cancel"
    is_subject = index == 0 and after in ("", "XX0", "VVN", "VVD", "VBZ", "VBD")  # "Reset not required"
    is_attribute = before in ("AT0", "DPS") or (word.tag == "VVN" and after in _NOUNS)  # "the ordered item"
    return "other" if is_label or is_subject or is_attribute else "verb"


def _is_the_missing_verb(words: Sequence[Tagged], index: int) -> bool:
    """As in "The start date defaults to the current date."."""
    if words[index].tag != "NN2" or not 1 < index < len(words) - 2 or words[-1].text != ".":
        return False
    first = max((at + 1 for at in range(index) if words[at].text in ",;:"), default=0)
    clause = words[first:]
    if clause[0].tag not in _BEGINS_OBJECT or any(word.tag.startswith("V") for word in clause):
        return False
    is_between = words[index - 1].tag == "NN1" and words[index + 1].tag in ("PRP", *_BEGINS_OBJECT)
    return is_between and (first == 0 or words[0].tag == "CJS")


def _is_an_order(words: Sequence[Tagged]) -> bool:
    """In "Change queue assignments." the tagger sees three nouns, but a sentence needs a verb."""
    if len(words) < 3 or any(word.tag in _FINITE for word in words):
        return False
    scores = dict(tagger("en").tag_word(words[0].text[:40].lower()))
    if words[1].tag == "AJ0" and words[1].text.islower() and words[2].tag in (*_NOUNS, "AJ0"):
        return "VVI" in scores
    is_likely = "VVI" in scores and scores["VVI"] > max(scores.values()) - _VERB_BEHIND_NOUN
    is_sentence = len(words) > 3 and words[-1].text in ".!" and words[-2].tag != "VVN"
    return is_likely and is_sentence and words[1].tag in _NOUNS
