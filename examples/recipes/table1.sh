#!/usr/bin/env bash
# Dynamic-FACT's table 1: TED, News and Europarl, and their average.
#
#   [SETTINGS=paper] [SEEDS="1 2 3"] examples/recipes/table1.sh WORK_DIR [DATA_DIR]
#
# DATA_DIR holds the files of all three recipes. See docs/recipes.md.
# shellcheck source=examples/recipes/en-de.sh
source "$(dirname "${BASH_SOURCE[0]}")/en-de.sh"

[[ $# -ge 1 && $# -le 2 ]] || fail "usage: table1.sh WORK_DIR [DATA_DIR]"
[[ -z ${TRAIN:-}${VALID:-}${TEST:-} ]] || fail "TRAIN, VALID and TEST are for the recipe of one corpus"
for corpus in ted news europarl; do # a corpus that is missing should not be noticed only after days of training
  prepare_corpus "$1/$corpus" "${@:2}"
done
for corpus in ted news europarl; do
  prepare_corpus "$1/$corpus" "${@:2}"
  run_systems
done
print_tables "$1" "$1"/{ted,news,europarl}
