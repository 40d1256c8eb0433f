"""What choosing pronouns by context costs on the dev subset. The default is one search, and then that choice."""

import argparse
import time
from itertools import islice
from pathlib import Path

from measuring import bleu_tally, change
from workshop import SETS, read_subset

from dynfact import Model
from dynfact.decoding.pronouns import choose_pronouns
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import as_sources, with_context


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds benchmarks/")
    parser.add_argument("--model", default="google-t5/t5-small")
    args = parser.parse_args()
    model, settings = Model("en", "de", args.model).network, SearchSettings(context=0, attention=True)
    source, target = model.vocabulary.source, model.vocabulary.target
    print("| | BLEU without context | The default | Lines that change | Times as long |")
    for name, parallel in zip(SETS.values(), read_subset(args.data), strict=True):
        documents = [as_sources(list(map(source.encode, lines))) for lines, _ in parallel]
        started = time.process_time()
        alone = dict(enumerate(search_documents(model, documents, settings)))
        searched = time.process_time()
        chosen = choose_pronouns(with_context(model, None), documents, alone, settings)
        times = (time.process_time() - started) / (searched - started)
        tallies = []
        for found in (alone, chosen):
            lines = (target.decode(found[index][0].tokens) for index in alone)
            tallies.append(
                bleu_tally({"translations": [list(islice(lines, len(own))) for own in documents]}, [parallel])
            )
        changed = sum(alone[index][0].tokens != chosen[index][0].tokens for index in alone)
        cells = [f"{tallies[0].score:.2f}", change(*tallies, 2), f"{changed} of {len(alone)}", f"{times:.2f}"]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
