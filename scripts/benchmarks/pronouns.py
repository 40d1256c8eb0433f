"""The share of ContraPro's items whose translation has the reference's pronoun. `dynfact contrast` only scores."""

import argparse
import time
from pathlib import Path

from dynfact import Model, Search
from dynfact.backends.protocol import Query, Settled
from dynfact.languages.german import GERMAN
from dynfact.metrics.contrastive import Item, read_items
from dynfact.text.words import find_words, fold


def has_right_pronoun(item: Item, translation: str) -> bool:
    """And no other gender's more often than the reference has it."""
    ours, theirs = ([fold(word.text) for word in find_words(text, "de")] for text in (translation, item.candidates[0]))
    others = set(GERMAN.gendered_pronouns) - {item.pronoun}
    return item.pronoun in ours and all(ours.count(other) <= theirs.count(other) for other in others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("items", type=Path)
    parser.add_argument("contexts", nargs="+", help="default, or a value of --context")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth item")
    parser.add_argument("--model", default="google-t5/t5-small")
    args = parser.parse_args()
    items, model = read_items(args.items, "de")[:: args.every], Model("en", "de", args.model)
    passages = [[*(Settled(*pair) for pair in item.context), Query(item.source)] for item in items]
    for context in args.contexts:
        started = time.process_time()
        found = model.backend(Search(context=None if context == "default" else int(context))).draft(passages)
        right = sum(has_right_pronoun(item, own[0].text) for item, own in zip(items, found, strict=True))
        print(f"| {context} | {100 * right / len(items):.1f} of {len(items)} | {time.process_time() - started:.0f} s |")


if __name__ == "__main__":
    main()
