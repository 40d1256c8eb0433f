"""Picks out of English-German documents the sentences that teach the gender of "it", each with the one before it.

In running text "it" is nearly always "es", so a model learns to ignore the context. Here the genders are about even.
"""

import argparse
import re
from itertools import pairwise
from pathlib import Path
from random import Random

from dynfact.formats.parallel import read_parallel

# The German words for "it", and the English words that would explain them otherwise.
GENDERS = {
    "masculine": ({"er", "ihn", "ihm"}, {"he", "him"}),
    "feminine": ({"sie"}, {"she", "her", "they", "them", "you", "your", "please"}),
    "neuter": ({"es"}, set()),
}
LONGEST = 60  # words; longer lines are paragraphs, and take the time of several pairs


def gender_of_it(source: str, target: str) -> str | None:
    english, german = (set(re.findall(r"\w+", text.lower())) for text in (source, target))
    found = (name for name, (forms, others) in GENDERS.items() if forms & german and not others & english)
    return next(found, None) if "it" in english else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", metavar="PREFIX")
    parser.add_argument("--dest", required=True, metavar="PREFIX")
    parser.add_argument("--neuter", type=int, default=500, metavar="N", help="pairs with es")
    parser.add_argument("--others", type=int, default=1000, metavar="N", help="pairs without a pronoun to learn")
    args = parser.parse_args()

    by_gender: dict[str | None, dict[str, tuple]] = {name: {} for name in [*GENDERS, None]}
    for corpus in args.corpora:
        for document in read_parallel(corpus, "en", "de"):
            for before, own in pairwise(zip(*document, strict=True)):
                if all(0 < len(text.split()) <= LONGEST for text in (*before, *own)):
                    by_gender[gender_of_it(*own)][own[0]] = before, own
    chosen = []
    for gender, pairs in by_gender.items():
        limit = {"neuter": args.neuter, None: args.others}.get(gender, len(pairs))
        chosen += Random(0).sample(list(pairs.values()), min(limit, len(pairs)))
        print(f"{gender or 'others'}: {min(limit, len(pairs))} of {len(pairs)}")
    for side, language in enumerate(["en", "de"]):
        text = "".join(f"<d>\n{before[side]}\n{own[side]}\n" for before, own in chosen)
        Path(f"{args.dest}.{language}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
