"""How often `dynfact check` flags people's translations, and how many planted faults it finds in them.

Every flag on an untouched line counts as a false alarm, though some of those lines are wrong.
"""

import argparse
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from dynfact.checks.findings import Translated, findings_in
from dynfact.terms.glossary_files import open_glossary

PAIR = "en", "de"
FAULTS = {
    "nicht dropped": ("negation", r" nicht\b", lambda found: ""),
    "number changed": ("number", r"(?<= )\d+(?= )", lambda found: str(int(found[0]) + 13)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="prefixes of English and German lines, as in memories/handbook/test")
    glossary = open_glossary(None, PAIR)
    for corpus in parser.parse_args().corpora:
        sides = (Path(f"{corpus}.{language}").read_text().removesuffix("\n").split("\n") for language in PAIR)
        segments = [Translated(line, [a], [b]) for line, (a, b) in enumerate(zip(*sides, strict=True), start=1)]
        flags = [{it.flag for it in own} for own in findings_in(segments, PAIR, glossary)]
        alarms, kinds = sum(map(bool, flags)), Counter(flag for own in flags for flag in own)
        print(f"{corpus}: {alarms} of {len(segments)} lines flagged, {alarms / len(segments):.1%} {dict(kinds)}")
        for name, (flag, pattern, change) in FAULTS.items():
            fit = [at for at, it in enumerate(segments) if re.search(pattern, str(it.translation[0])) and not flags[at]]
            chosen, planted = random.Random(0).sample(fit, min(len(fit), len(segments) // 10)), list(segments)
            for at in chosen:
                text = re.sub(pattern, change, str(segments[at].translation[0]), count=1)
                planted[at] = replace(segments[at], translation=[text])
            found = findings_in(planted, PAIR, glossary)
            print(f"  {name}: {sum(any(it.flag == flag for it in found[at]) for at in chosen)} of {len(chosen)} found")


if __name__ == "__main__":
    main()
