"""Copy a corpus into a recipe's work folder, with <d> lines. Further references are PREFIX.TARGET1, 2 and so on."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from dynfact import DynfactError
from dynfact.formats.parallel import align, read_parallel, read_sides


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("prefix", "copy", "source", "target"):
        parser.add_argument(name)
    parser.add_argument("--documents", type=int, help="keep only the first ones")
    parser.add_argument("--longest", type=int, default=sys.maxsize, help="cut documents at this many sentences")
    parser.add_argument("--lowercase", action="store_true", help="the target side")
    args = parser.parse_args()
    pair = args.source, args.target
    sides = dict(zip(pair, zip(*read_parallel(args.prefix, *pair), strict=True), strict=True))
    for path in filter(Path.is_file, (Path(f"{args.prefix}.{args.target}{number}") for number in range(1, 10))):
        sides[path.suffix[1:]] = tuple(align(*read_sides(f"{args.prefix}.{args.source},{path}", *pair)))
    for suffix, documents in sides.items():
        kept, longest = documents[: args.documents], args.longest
        pieces = [document[start : start + longest] for document in kept for start in range(0, len(document), longest)]
        text = "".join(f"{line}\n" for piece in pieces for line in ["<d>", *piece])
        text = text.lower() if args.lowercase and suffix != args.source else text
        Path(f"{args.copy}.{suffix}").write_text(text, encoding="utf-8", newline="")


if __name__ == "__main__":
    try:
        main()
    except DynfactError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
