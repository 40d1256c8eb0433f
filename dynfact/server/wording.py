"""The flags, as a translator would be told of them."""

FLAGS = {
    "empty": "Nothing came back, so this is the source",
    "short": "Far too short: something may be left out",
    "cut-off": "Cut off before its end",
    "loop": "Repeats itself",
    "unknown": "A character may be missing",
    "placeholder": "Check where the placeholders stand",
    "amount": "An amount or its currency is missing",
    "term": "A glossary term is missing",
    "forbidden": "Uses a translation that the glossary forbids",
    "old-fact": "May say what the memory's match says, and not what the source does",
    "same-as-match": "The same as the memory's match, though the source differs",
    "untranslated": "Still in the source language",
    "malformed": "The model's reply was not one translation",
    "address": "Addresses the reader in the other form",
    "dropped": "Part of the source may be left out",
    "plural": "Check the plural form",
    "fragments": "Translated in pieces: check that they fit together",
    "bad-message": "Not a valid ICU message, so it was left as it is",
    "too-long": "Too long for its place",
    "too-fast": "Too long to read in its time",
}
