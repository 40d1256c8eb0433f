"""Whether a corrected noun reaches a worksheet's other sentences, and whether they lose another word.

Each trial confirms one sentence with a new noun, in the singular, in the plural or with other edits beside it. Three
later sentences have the noun and a second one, and a fourth has only the second. The nouns and sentences are made up.
"""

import argparse
import random
import time
from collections import Counter
from typing import NamedTuple

import regex

from dynfact import Translator
from dynfact.languages.german.phrases import FUNCTION_WORDS
from dynfact.text.words import stemmer

# The English noun, the beginnings of its usual translations, and a person's word with its gender and its plural.
NOUNS = """
valve ventil Hahn m Hähne; hose schlauch Leitung f Leitungen; handle griff Henkel m Henkel;
pump pump Förderer m Förderer; filter filter Sieb n Siebe; cable kabel Schnur f Schnüre; lid deckel Haube f Hauben;
box box,kast,kist Schachtel f Schachteln; screen bildschirm Anzeige f Anzeigen; button knopf,schaltfl Taster m Taster;
engine motor Triebwerk n Triebwerke; door tür Klappe f Klappen; window fenster Luke f Luken;
tank tank Behälter m Behälter; lamp lamp Leuchte f Leuchten; wheel rad,räd Rolle f Rollen; pipe rohr Kanal m Kanäle;
bottle flasch Gefäß n Gefäße; bag tasch Beutel m Beutel; chair stuhl,stühl Sessel m Sessel;
machine maschin Automat m Automaten; printer druck Plotter m Plotter; sensor sensor Fühler m Fühler;
battery batterie Akku m Akkus; frame rahm Gestell n Gestelle; tool werkzeug,tool Instrument n Instrumente;
screw schraub Bolzen m Bolzen; knife messer Klinge f Klingen; rope seil Strick m Stricke;
basket korb,körb Wanne f Wannen; plate platt,teller Scheibe f Scheiben; mirror spiegel Reflektor m Reflektoren;
container behält,container Tonne f Tonnen; camera kamera Apparat m Apparate; switch schalter Hebel m Hebel;
ladder leiter Treppe f Treppen; brush bürst,pinsel Besen m Besen; chain kett Riemen m Riemen;
cabinet schrank,schränk,kabinett Spind m Spinde; car auto,wagen Fahrzeug n Fahrzeuge"""

CORRECTED = {
    "singular": [
        ("Open the {a}.", "Öffnen Sie {acc} {A}."),
        ("The {a} is new.", "{nom} {A} ist neu."),
        ("Check the {a} every day.", "Überprüfen Sie {acc} {A} jeden Tag."),
        ("We need the {a}.", "Wir brauchen {acc} {A}."),
        ("I work with the {a}.", "Ich arbeite mit {dat} {A}."),
    ],
    "plural": [
        ("Open the {a}s.", "Öffnen Sie die {As}."),
        ("The {a}s are new.", "Die {As} sind neu."),
        ("We need two {a}s.", "Wir brauchen zwei {As}."),
        ("Check all {a}s.", "Überprüfen Sie alle {As}."),
    ],
    "other edits": [
        ("Open the {a} slowly.", "Machen Sie {acc} {A} behutsam auf."),
        ("Check the {a} every day.", "Kontrollieren Sie täglich {acc} {A}."),
        ("Remove the damaged {a}.", "Bauen Sie {acc} defekte{n} {A} aus."),
        ("We bought the {a} last year.", "{acc} {A} haben wir im Vorjahr angeschafft."),
        ("The {a} must be replaced.", "Tauschen Sie {acc} {A} aus."),
    ],
}
LATER = [
    "The {a} is connected to the {b}.",
    "The {b} of the {a} is red.",
    "Put the {b} next to the {a}.",
    "The {a} is heavier than the {b}.",
    "Clean the {a} and the {b}.",
    "Do not touch the {b} while the {a} is hot.",
    "The {a}s are behind the {b}.",
    "If the {b} is dirty, the {a} does not work.",
    "Each {a} has its own {b}.",
    "He sold the {b} and kept the {a}s.",
    "The {b} protects the {a} from water.",
    "There is a small {a} under the {b}.",
]
WITHOUT = ["Open the {b}.", "The {b} is new.", "Check the {b} every day.", "Remove the {b}.", "We need the {b}s."]
ARTICLES = {"m": ("der", "den", "dem"), "f": ("die", "die", "der"), "n": ("das", "das", "dem")}
INFLECTED = regex.compile(r"(?:jed|sein|all|kein)(?:e[mnrs]?)?")


class Noun(NamedTuple):
    english: str
    usual: str
    word: str
    gender: str
    plural: str

    def is_usual(self, word: str) -> bool:
        return any(beginning in word for beginning in self.usual.split(","))

    def count_in(self, text: str) -> int:
        return len(regex.findall(f"(?i){self.word}|{self.plural}", text))


def filled(template: str, a: Noun, b: Noun) -> str:
    nom, acc, dat = ARTICLES[a.gender]
    words = {"a": a.english, "b": b.english, "A": a.word, "As": a.plural, "n": "n" * (a.gender == "m")}
    text = template.format(nom=nom, acc=acc, dat=dat, **words)
    text = regex.sub(r"(?<=x|ch|sh)s\b", "es", text).replace("terys", "teries").replace("knifes", "knives")
    return text[0].upper() + text[1:]


def stems(text: str) -> Counter[str]:
    words = regex.findall(r"\p{L}+", text.lower())
    return Counter(stemmer("de")(it) for it in words if it not in FUNCTION_WORDS and not INFLECTED.fullmatch(it))


def loses_a_word(before: str, after: str, a: Noun | None, b: Noun, replaced: Counter[str]) -> bool:
    """The model's word for `a` may go, and so may one that the person `replaced` too.

    Where the word for `a` is none of the usual ones, any one word but that for `b` may go.
    """
    gone = [it for it in (stems(before) - stems(after)).elements() if it not in after.lower() or stems(after)[it]]
    others = [word for word in gone if not (a and a.is_usual(word)) and (b.is_usual(word) or not replaced[word])]
    allowed = a is not None and not any(map(a.is_usual, gone)) and not any(map(b.is_usual, others))
    return len(others) > allowed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--corrections", type=int, default=210)
    parser.add_argument("--seed", type=int, default=2, help="1 was used for development")
    parser.add_argument("--show", action="store_true", help="print each sentence that fails")
    args = parser.parse_args()
    nouns, chance = [Noun(*row.split()) for row in NOUNS.split(";")], random.Random(args.seed)
    translator, trials, started = Translator("en", "de", model=args.model), [], time.process_time()
    for number in range(args.corrections):
        kind, (a, b) = list(CORRECTED)[number % len(CORRECTED)], chance.sample(nouns, 2)
        first, corrected = chance.choice(CORRECTED[kind])
        sources = [filled(it, a, b) for it in (first, *chance.sample(LATER, 3), chance.choice(WITHOUT))]
        trials.append((translator.open_text("\n".join(sources)), kind, a, b, filled(corrected, a, b)))
    sheets = [trial[0] for trial in trials]

    def texts() -> list[list[str]]:
        return [[row.text for row in sheet.rows] for sheet in sheets]

    sheets[0].translate_together({sheet: range(len(sheet.rows)) for sheet in sheets})
    drafts = texts()
    for sheet, *_, corrected in trials:
        sheet.edit(0, corrected, confirm=True)
        sheet.translate(sheet.affected_by(0))
    spread = texts()
    for sheet in sheets:
        sheet.edit(0, None)
    sheets[0].translate_together({sheet: sheet.affected_by(0) for sheet in sheets})

    counts = {kind: Counter[str]() for kind in [*CORRECTED, "all"]}
    for (_, kind, a, b, corrected), *versions in zip(trials, drafts, spread, texts(), strict=True):
        replaced = stems(versions[0][0]) - stems(corrected)
        for index, (before, after, undone) in list(enumerate(zip(*versions, strict=True)))[1:]:
            has_noun = index <= 3
            faults = {
                "not taken": has_noun and not a.count_in(after),
                "lose a word": loses_a_word(before, after, a if has_noun else None, b, replaced),
                "not taken back": undone != before,
            }
            for own in (counts[kind], counts["all"]):
                own.update({"sentences": 1, "with the noun": has_noun, **faults})
            if args.show and any(faults.values()):
                print([name for name in faults if faults[name]], versions[0][0], corrected, "|", before, "→", after)
    for kind, own in counts.items():
        taken, total = own["with the noun"] - own["not taken"], own["sentences"]
        print(
            f"{kind}: {taken} of {own['with the noun']} take it ({taken / own['with the noun']:.1%});",
            f"{own['lose a word']} of {total} lose another word ({own['lose a word'] / total:.1%});",
            f"{own['not taken back']} differ after it is taken back",
        )
    print(f"{time.process_time() - started:.0f} processor seconds")


if __name__ == "__main__":
    main()
