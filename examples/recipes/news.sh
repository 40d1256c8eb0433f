#!/usr/bin/env bash
# English-German News Commentary v11, tested on newstest2016.
#
#   [SIZE=small] examples/recipes/news.sh WORK_DIR [DATA_DIR]
#
# DATA_DIR holds news.{train,dev,test}.{en,de}. Without it, they are downloaded. See docs/recipes.md.
# shellcheck source=examples/recipes/en-de.sh
source "$(dirname "${BASH_SOURCE[0]}")/en-de.sh"

corpus=news
run_experiment "$@"
