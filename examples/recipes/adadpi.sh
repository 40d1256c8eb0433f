#!/usr/bin/env bash
# AdaDPI's main experiment (its table 1), with no glossary. See docs/recipes.md.
#
#   [MODEL=...] [DIRECTIONS=...] examples/recipes/adadpi.sh WORK_DIR iwslt|guofeng DATA_DIR
#
# For iwslt, DATA_DIR holds IWSLT17.TED.{tst2017,dev2010}.SOURCE-TARGET.SOURCE.xml and train.tags.SOURCE-TARGET.SOURCE
# for both directions of each pair. For guofeng, it holds {test,valid,train}.{zh,en}. That corpus's licence forbids
# sharing it, so it is not downloaded. Without training files, only the untuned model is run.
set -euo pipefail
# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

[[ $# -eq 3 ]] || fail "usage: adadpi.sh WORK_DIR iwslt|guofeng DATA_DIR"
work=$1 corpus=$2 data=$3
model=${MODEL:-Qwen/Qwen2-7B-Instruct}
context=${CONTEXT:-3}
long_context=${LONG_CONTEXT:-84} # the paper's fragments have 85 turns
read -ra extra <<<"${TRANSLATE_FLAGS:-}"
read -ra tune_flags <<<"${TUNE_FLAGS:-}"
read -ra terms_flags <<<"${TERMS_FLAGS:-}"
read -ra launcher <<<"${LAUNCHER:-}"
gpus=$(count_gpus)
((gpus == 0)) || tune_flags=(--precision bf16 ${tune_flags[@]+"${tune_flags[@]}"})
[[ ${LAUNCHER:-} ]] || ((gpus < 2)) || launcher=(torchrun --standalone --nproc-per-node "$gpus" --no-python)
read -ra methods <<<"${METHODS-sft grpo dpo}" # the paper's DAPO is the DPO loss
case $corpus in
iwslt) read -ra directions <<<"${DIRECTIONS:-en-de en-fr en-ja en-zh de-en fr-en ja-en zh-en}" ;;
guofeng) read -ra directions <<<"${DIRECTIONS:-zh-en en-zh}" ;;
*) fail "the corpus must be iwslt or guofeng, not $corpus" ;;
esac
for method in ${methods[@]+"${methods[@]}"}; do
  [[ $method =~ ^(sft|grpo|dpo|dapo)$ ]] || fail "METHODS may hold sft, grpo, dpo and dapo, not $method"
done
case ${SETTINGS:-tuned} in
tuned) update=() ;;
paper)
  terms_flags=(--terms-preset paper ${terms_flags[@]+"${terms_flags[@]}"})
  update=(--terms-optimizer gd --terms-modules qv --terms-steps 1 --terms-lr 2e-4 --terms-latents "${LATENTS:-8}")
  ;;
*) fail "SETTINGS must be tuned or paper, not $SETTINGS" ;;
esac
metrics=(comet ltcr d_bleu) reward=${REWARD:-comet} comet_model=${COMET_MODEL:-Unbabel/wmt22-comet-da}
[[ $reward =~ ^(comet|chrf)$ ]] || fail "REWARD must be comet or chrf, not $reward"
if ! command -v comet-score >/dev/null; then
  [[ ${REWARD:-} != comet ]] || fail "REWARD=comet needs comet-score on the PATH"
  echo "comet-score is not on the PATH, so there is no COMET column, and the reward is chrF" >&2
  metrics=(ltcr d_bleu) reward=chrf
fi
reward_flags=(--reward "$reward")
[[ $reward != comet ]] || reward_flags+=(--comet-model "$comet_model")
mkdir -p "$work"

# published SPLIT LANGUAGE OTHER: the file that holds one language of a pair.
published() {
  case $corpus-$1 in
  iwslt-test) echo "$data/IWSLT17.TED.tst2017.$2-$3.$2.xml" ;;
  iwslt-valid) echo "$data/IWSLT17.TED.dev2010.$2-$3.$2.xml" ;;
  iwslt-train) echo "$data/train.tags.$2-$3.$2" ;;
  *) echo "$data/$1.$2" ;;
  esac
}

# side SPLIT LANGUAGE OTHER: that file, in a form that dynfact reads.
side() {
  local file
  file=$(published "$@")
  [[ -f $file ]] || fail "cannot read $file: no such file"
  if [[ $corpus == guofeng ]]; then # a chapter is a document
    sed -E -e 's/^<CHAPTER.*/<d>/' -e '/^(\xef\xbb\xbf)?<\/?(BOOK|CHAPTER)/d' "$file" >"$work/guofeng.$1.$2"
    file=$work/guofeng.$1.$2
  fi
  echo "$file"
}

# How the documents are divided is no setting of a stage.
run_translation() {
  ${launcher[@]+"${launcher[@]}"} dynfact translate "$@"
}

# translate SYSTEM MODEL FLAGS...
translate() {
  also=$(checksum "$input") stage "$name.$1" run_translation "$input" "${languages[@]}" --model "$2" --resume \
    -o "$work/$name/$1" --report "$work/$name/$1.html" "${@:3}" ${extra[@]+"${extra[@]}"}
  systems+=("$work/$name/$1")
}

# adapt SYSTEM MODEL: also says how many updates that took.
adapt() {
  local updates
  translate "$1" "$2" --context "$context" --adapt terms ${terms_flags[@]+"${terms_flags[@]}"}
  updates=$(grep -ao '[0-9]* updates\?' "$work/$name.$1.log" | tail -n 1)
  [[ $updates != 0\ * ]] || updates+=", so this row does not measure AdaDPI; flagged drafts teach nothing"
  echo "$name.$1: $updates" >&2
}

# tune NAME METHOD MODEL FLAGS...: makes $work/$name.NAME, with the settings of the paper's appendix A.7.5.
tune() {
  also=$training_data stage "$name.$1" dynfact tune "$2" --model "$3" --train "$train" --valid "$valid" \
    "${languages[@]}" -o "$work/$name.$1" --batch-size 16 --steps "${STEPS:-3000}" --max-words 200 \
    --validate-every "${VALIDATE_EVERY:-150}" "${@:4}" ${tune_flags[@]+"${tune_flags[@]}"}
}

tuned_systems() {
  local split files=() method flags
  for split in train valid; do
    files+=("$(side "$split" "$source" "$target")")
    files+=("$(side "$split" "$target" "$source")")
  done
  train=${files[0]},${files[1]} valid=${files[2]},${files[3]} training_data=$(checksum "${files[@]}")
  flags=(--lr 1e-5 --context "$long_context" --pass-size "${PASS_SIZE:-1}")
  tune sft-model sft "$model" "${flags[@]}"
  for method in "${methods[@]}"; do
    case $method in
    dpo) tune dpo-model dpo "$work/$name.sft-model" "${flags[@]}" ;;
    grpo | dapo) tune "$method-model" "$method" "$work/$name.sft-model" "${flags[@]}" "${reward_flags[@]}" ;;
    esac
    tune "$method-meta" meta "$work/$name.$method-model" --lr 2e-4 ${update[@]+"${update[@]}"}
    translate "$method" "$work/$name.$method-model" --context "$context" --adapt off
    adapt "adadpi-$method" "$work/$name.$method-meta"
  done
}

for direction in "${directions[@]}"; do
  name=$corpus.$direction source=${direction%-*} target=${direction#*-} systems=()
  languages=(-s "$source" -t "$target")
  input=$(side test "$source" "$target")
  reference=$(side test "$target" "$source")
  translate sentence "$model" --context 0 --adapt off
  translate context "$model" --context "$context" --adapt off
  translate doc2doc "$model" --context "$long_context" --adapt off
  adapt adadpi "$model"
  if ((${#methods[@]})) && [[ -f $(published train "$source" "$target") ]]; then
    tuned_systems
  else
    echo "$name: no model is tuned, which needs METHODS and $(published train "$source" "$target")" >&2
  fi
  also=$(checksum "$reference" "${systems[@]}") stage "$name.score" dynfact score --source "$input" \
    --reference "$reference" "${languages[@]}" --hypothesis "${systems[@]}" --metrics "${metrics[@]}" --markdown \
    --comet-model "$comet_model" --report "$work/$name/scores.html"
  printf '\n%s\n\n' "$name"
  sed -n '/| Score/,$p' "$work/$name.score.log" | sed 's/.*\r//'
done
