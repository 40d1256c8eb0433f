#!/usr/bin/env bash
# The experiment of Dynamic-FACT's section 4.1, shared by the recipes beside this file. See docs/recipes.md.
#
# A recipe sets `corpus`, `source_lang` and `target_lang`, and calls `run_experiment "$@"`.
set -euo pipefail
# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

size=${SIZE:-full}
bleu_flags=()
case $size in
full)
  read -ra architectures <<<"${ARCHITECTURES:-doct han san qcn gcnmt}"
  model_flags=(--encoder-embed-dim 512 --encoder-ffn-embed-dim 2048 --encoder-attention-heads 8)
  # The paper's rates, 1 and 0.3, are factors of the Noam schedule, which peaks at factor / sqrt(512 x warm-up).
  sentence_flags=(--lr 3.5e-4 --warmup-updates 16000 --max-update "${UPDATES:-100000}")
  tuning_flags=(--lr 2.1e-4 --warmup-updates 4000 --max-update "${UPDATES:-40000}")
  gpus=$(python -c 'import torch; print(max(1, torch.cuda.device_count()))')
  batch_flags=(--max-tokens 5120 --update-freq $(((8 + gpus - 1) / gpus))) # 40,960 tokens
  merges=${MERGES:-25000}
  ;;
small)
  read -ra architectures <<<"${ARCHITECTURES:-doct}"
  model_flags=(--encoder-embed-dim 64 --encoder-ffn-embed-dim 128 --encoder-attention-heads 2 --encoder-layers 1 --decoder-layers 1)
  sentence_flags=(--lr 5e-3 --warmup-updates 50 --max-update "${UPDATES:-1000}")
  tuning_flags=(--lr 1e-3 --warmup-updates 20 --max-update "${UPDATES:-100}")
  batch_flags=(--max-tokens 1000)
  merges=${MERGES:-2000}
  ;;
*) fail "SIZE must be full or small, not $size" ;;
esac

settings=${SETTINGS:-tuned}
case $settings in
tuned) # those of from-scratch.sh, but for the sizes, rates and numbers of updates
  optimizer_flags=(--optimizer muon --weight-decay 0.05 --clip-norm 1)
  sentence_flags+=(--encoder-normalize-before --decoder-normalize-before --max-doc-sentences 1)
  ;;
paper)
  optimizer_flags=(--optimizer adam --adam-betas '(0.9, 0.98)')
  ;;
*) fail "SETTINGS must be tuned or paper, not $settings" ;;
esac

# prefixes NAME DEFAULT: the corpora listed in the variable NAME, or else those that match DEFAULT in the data.
prefixes() {
  local given file
  read -ra given <<<"${!1:-}"
  if [[ -z ${!1:-} ]]; then
    for file in "$data"/$2."${source_lang:?}"; do
      given+=("${file%."$source_lang"}")
    done
  fi
  printf '%s\n' "${given[@]}"
}

# collect NAME PREFIX: copies a corpus into the work folder, with <d> lines. The small size keeps a few documents.
collect() {
  python - "$2" "$work/$1" "$source_lang" "${target_lang:?}" "${3:-}" "${lowercase:-}" <<'PYTHON'
import sys
from dynfact.formats.parallel import read_parallel
from dynfact.errors import DynfactError

prefix, copy, source, target, count, lowercase = sys.argv[1:]
try:
    documents = read_parallel(prefix, source, target)[: int(count) if count else None]
except DynfactError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
for side, language in enumerate([source, target]):
    text = "".join(f"{line}\n" for document in documents for line in ["<d>", *document[side]])
    with open(f"{copy}.{language}", "w", encoding="utf-8", newline="") as file:
        file.write(text.lower() if lowercase and side else text)
PYTHON
}

prepare() {
  local index kept='' training=() testing=()
  [[ $size == small ]] && kept=${DOCUMENTS:-3}
  for index in "${!train[@]}"; do
    collect "train$index" "${train[index]}"
    training+=("$work/train$index")
  done
  collect valid "${valid[0]}" "$kept"
  for index in "${!tests[@]}"; do
    collect "test$index" "${tests[index]}" "$kept"
    testing+=("$work/test$index")
  done
  rm -rf "$work/data"
  dynfact prepare --train "${training[@]}" --valid "$work/valid" --test "${testing[@]}" -s "$source_lang" \
    -t "$target_lang" --subwords "${SUBWORDS:-bpe}" --vocab-size "$merges" --dest "$work/data"
}

# fit NAME FLAGS...
fit() {
  local name=$1 extra
  shift
  read -ra extra <<<"${TRAIN_FLAGS:-}"
  fairseq-train "$work/data" --user-dir dynfact --save-dir "$work/$name" --no-epoch-checkpoints \
    "${optimizer_flags[@]}" --lr-scheduler inverse_sqrt --dropout 0.1 --label-smoothing 0.1 \
    --save-interval-updates 2000 --keep-interval-updates 1 --skip-invalid-size-inputs-valid-test \
    "${batch_flags[@]}" "$@" ${extra[@]+"${extra[@]}"}
}

# translate NAME MODEL COPIES: writes $work/NAME.INDEX.hyp for each test set.
translate() {
  local index
  for index in "${!tests[@]}"; do
    fairseq-generate "$work/data" --user-dir dynfact --task document_translation --beam 5 --adapt-copies "$3" \
      --path "$work/$2/checkpoint_best.pt" --gen-subset "test${index#0}" >"$work/$1.$index.out"
    hypotheses "$work/$1.$index.out" >"$work/$1.$index.hyp"
  done
}

# row LABEL NAME
row() {
  local index scores=
  for index in "${!tests[@]}"; do
    grep -av '^<d>$' "$work/test$index.$target_lang" >"$work/test$index.ref"
    scores+=" $(sacrebleu "$work/test$index.ref" --input "$work/$2.$index.hyp" --score-only --width 2 ${bleu_flags[@]+"${bleu_flags[@]}"}) |"
  done
  echo "| $1 |$scores"
}

table() {
  local name
  echo "| Model |$(printf ' %s BLEU |' "${tests[@]##*/}")"
  echo "|---|$(printf -- '---:|%.0s' "${tests[@]}")"
  for name in "${architectures[@]}"; do
    row "$name" "$name"
    row "+ adapter" "$name-adapted"
  done
  row Transformer sentence
}

run_experiment() {
  [[ $# -ge 1 && $# -le 2 ]] || fail "usage: $(basename "$0") WORK_DIR [DATA_DIR]"
  work=$1
  data=${2:-$work/download}
  mkdir -p "$work"
  if [[ $# -eq 1 && -z ${TRAIN:-} ]]; then
    stage download download
  fi
  mapfile -t train < <(prefixes TRAIN "${corpus:?}.train*")
  mapfile -t valid < <(prefixes VALID "$corpus.dev")
  mapfile -t tests < <(prefixes TEST "$corpus.test*")
  [[ -n ${lowercase:-} ]] && bleu_flags=(--lowercase)

  stage prepare prepare
  stage sentence fit sentence --task document_translation --arch dynfact_sentence \
    --share-decoder-input-output-embed "${model_flags[@]}" "${sentence_flags[@]}"
  stage translate-sentence translate sentence sentence 0
  local name frozen
  for name in "${architectures[@]}"; do
    frozen=()
    [[ $name == doct && $settings == paper ]] && frozen=(--freeze-sentence-model)
    stage "$name" fit "$name" --task document_translation --arch "dynfact_$name" --max-doc-sentences 30 \
      --pretrained "$work/sentence/checkpoint_best.pt" "${tuning_flags[@]}" ${frozen[@]+"${frozen[@]}"}
    stage "$name-adapter" fit "$name-adapter" --task document_denoising --arch "dynfact_$name" \
      --pretrained "$work/$name/checkpoint_best.pt" --freeze-translator "${tuning_flags[@]}"
    stage "translate-$name" translate "$name" "$name-adapter" 0
    stage "translate-$name-adapted" translate "$name-adapted" "$name-adapter" 5
  done
  table | tee "$work/table.md"
}
