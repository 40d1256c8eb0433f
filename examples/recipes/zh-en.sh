#!/usr/bin/env bash
# Chinese-English news: LDC corpora for training, NIST MT06 for development, MT02-05 and MT08 for testing.
#
#   [SIZE=small] examples/recipes/zh-en.sh WORK_DIR DATA_DIR
#
# DATA_DIR holds nist.train*.{zh,en}, nist.dev.{zh,en} and nist.test*.{zh,en}. A test set's further
# references end in .en1, .en2 and .en3. See docs/recipes.md.
# shellcheck source=examples/recipes/pipeline.sh
source "$(dirname "${BASH_SOURCE[0]}")/pipeline.sh"

corpus=nist
source_lang=zh
target_lang=en
lowercase=yes

download() {
  fail "the NIST and LDC corpora are licensed and cannot be downloaded: pass the folder that holds them"
}

run_experiment "$@"
