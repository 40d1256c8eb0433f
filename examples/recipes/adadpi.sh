#!/usr/bin/env bash
# AdaDPI's main experiment: d-BLEU and LTCR for sentence, context and AdaDPI, with no glossary. See docs/recipes.md.
#
#   [MODEL=...] [DIRECTIONS=...] examples/recipes/adadpi.sh WORK_DIR iwslt|guofeng DATA_DIR
#
# For iwslt, DATA_DIR holds IWSLT17.TED.tst2017.SOURCE-TARGET.SOURCE.xml for both directions of each pair.
# For guofeng, it holds test.zh and test.en. That corpus's licence forbids sharing it, so it is not downloaded.
set -euo pipefail
# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

[[ $# -eq 3 ]] || fail "usage: adadpi.sh WORK_DIR iwslt|guofeng DATA_DIR"
work=$1 corpus=$2 data=$3
model=${MODEL:-Qwen/Qwen2-7B-Instruct}
read -ra extra <<<"${TRANSLATE_FLAGS:-}"
case $corpus in
iwslt) read -ra directions <<<"${DIRECTIONS:-en-de en-fr en-ja en-zh de-en fr-en ja-en zh-en}" ;;
guofeng) read -ra directions <<<"${DIRECTIONS:-zh-en en-zh}" ;;
*) fail "the corpus must be iwslt or guofeng, not $corpus" ;;
esac
mkdir -p "$work"

# side LANGUAGE OTHER: the file that holds one language of a pair.
side() {
  local file=$data/IWSLT17.TED.tst2017.$1-$2.$1.xml
  [[ $corpus == guofeng ]] && file=$data/test.$1
  [[ -f $file ]] || fail "cannot read $file: no such file"
  if [[ $corpus == guofeng ]]; then # a chapter is a document
    sed -E -e 's/^<CHAPTER.*/<d>/' -e '/^(\xef\xbb\xbf)?<\/?(BOOK|CHAPTER)/d' "$file" >"$work/guofeng.$1"
    file=$work/guofeng.$1
  fi
  echo "$file"
}

# translate SYSTEM FLAGS...
translate() {
  stage "$name.$1" dynfact translate "$input" "${languages[@]}" --model "$model" --resume -o "$work/$name/$1" \
    --report "$work/$name/$1.html" "${@:2}" ${extra[@]+"${extra[@]}"}
}

for direction in "${directions[@]}"; do
  name=$corpus.$direction
  languages=(-s "${direction%-*}" -t "${direction#*-}")
  input=$(side "${direction%-*}" "${direction#*-}")
  reference=$(side "${direction#*-}" "${direction%-*}")
  translate sentence --context 0 --adapt off
  translate context --context "${CONTEXT:-3}" --adapt off
  translate adadpi --adapt terms
  stage "$name.score" dynfact score --source "$input" --reference "$reference" "${languages[@]}" \
    --hypothesis "$work/$name"/{sentence,context,adadpi} --metrics d_bleu ltcr --markdown --report "$work/$name/scores.html"
  printf '\n%s\n\n' "$name"
  sed -n '/| Score/,$p' "$work/$name.score.log" | sed 's/.*\r//'
done
