#!/usr/bin/env bash
# English-German TED talks (IWSLT 2017).
#
#   [SIZE=small] examples/recipes/ted.sh WORK_DIR [DATA_DIR]
#
# DATA_DIR holds ted.{train,dev,test}.{en,de}. Without it, they are downloaded. See docs/recipes.md.
# shellcheck source=examples/recipes/en-de.sh
source "$(dirname "${BASH_SOURCE[0]}")/en-de.sh"

corpus=ted
run_experiment "$@"
