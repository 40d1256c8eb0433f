"""How often the gender of a German noun is guessed wrongly, where neither a glossary nor a memory gives it."""

import argparse
import csv
import random
from collections import defaultdict
from pathlib import Path

import regex

from dynfact import Model
from dynfact.backends.protocol import Lesson, Query
from dynfact.decoding.settings import Search
from dynfact.languages.german.nouns import Genders, nouns_of
from dynfact.translation.gathering import losses_in_batches

DEVELOPMENT = 1000  # the first nouns, on which the rules and the questions to the model were chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds memories/, whose nouns are sampled")
    parser.add_argument("nouns", type=Path, help="nouns.csv of the package german-nouns, which has the right genders")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--count", type=int, default=600)
    args = parser.parse_args()
    right = defaultdict(set)
    for row in csv.DictReader(args.nouns.read_text(encoding="utf-8").splitlines()):
        if row["pos"] == "Substantiv":
            right[row["lemma"]] |= {row[name] for name in row if name.startswith("genus") and row[name]}
    text = "".join(path.read_text(encoding="utf-8") for path in args.data.glob("memories/*/memory.de"))
    words = sorted({word for word in regex.findall(r"(?<=\w )\p{Lu}\p{Ll}{2,}", text) if right.get(word)})
    random.Random(1).shuffle(words)
    backend = Model("en", "de", args.model).backend(Search())
    genders = Genders(lambda pairs: losses_in_batches(backend, [Lesson(Query(a), b) for a, b in pairs]))
    sample = words[DEVELOPMENT : DEVELOPMENT + args.count]
    wrong = [word for word in sample if genders.of(nouns_of(word)[0]) not in right[word]]
    print(f"{len(wrong)} of {len(sample)} are wrong:", *wrong)


if __name__ == "__main__":
    main()
