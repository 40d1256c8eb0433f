#!/usr/bin/env bash
# English-German Europarl v7.
#
#   [SIZE=small] examples/recipes/europarl.sh WORK_DIR [DATA_DIR]
#
# DATA_DIR holds europarl.{train,dev,test}.{en,de}. Without it, they are downloaded. See docs/recipes.md.
# shellcheck source=examples/recipes/en-de.sh
source "$(dirname "${BASH_SOURCE[0]}")/en-de.sh"

corpus=europarl
run_experiment "$@"
