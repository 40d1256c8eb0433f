#!/usr/bin/env bash
# The experiment of Dynamic-FACT's section 4.1, shared by the recipes beside this file. See docs/recipes.md.
#
# A recipe sets `corpus`, `source_lang` and `target_lang`, and calls `run_experiment "$@"`.
set -euo pipefail
# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

size=${SIZE:-full}
read -ra seeds <<<"${SEEDS:-1}"
read -ra launcher <<<"${LAUNCHER:-}"
read -ra train_flags <<<"${TRAIN_FLAGS:-}"
read -ra generate_flags <<<"${GENERATE_FLAGS:-}"
[[ -z ${LAUNCHER:-} || ${WORKERS:-} ]] || fail "LAUNCHER needs WORKERS, the number of processes that share a batch"
gpus=$(count_gpus)
IFS=, read -ra devices <<<"${CUDA_VISIBLE_DEVICES:-$(seq -s , 0 $((gpus - 1)))}"
workers=${WORKERS:-$((gpus ? gpus : 1))}
exec 3>&2 # for the time to expect, which is shown while a stage's output goes to its log
case $size in
full)
  read -ra architectures <<<"${ARCHITECTURES:-doct han san qcn gcnmt}"
  model_flags=(--encoder-embed-dim 512 --encoder-ffn-embed-dim 2048 --encoder-attention-heads 8)
  # The paper's rates, 1 and 0.3, are factors of the Noam schedule, which peaks at factor / sqrt(512 x warm-up).
  sentence_flags=(--lr 3.5e-4 --warmup-updates 16000 --max-update "${UPDATES:-100000}")
  tuning_flags=(--lr 2.1e-4 --warmup-updates 4000 --max-update "${UPDATES:-40000}")
  passes=$(((8 + workers - 1) / workers))
  batch_flags=(--max-tokens $((40960 / workers / passes)) --update-freq "$passes")
  ((gpus == 0)) || batch_flags+=(--fp16)
  read -ra metrics <<<"${METRICS:-s_bleu meteor d_bleu apt}"
  merges=${MERGES:-25000}
  ;;
small)
  read -ra architectures <<<"${ARCHITECTURES:-doct}"
  model_flags=(--encoder-embed-dim 64 --encoder-ffn-embed-dim 128 --encoder-attention-heads 2 --encoder-layers 1 --decoder-layers 1)
  sentence_flags=(--lr 5e-3 --warmup-updates 50 --max-update "${UPDATES:-1000}")
  tuning_flags=(--lr 1e-3 --warmup-updates 20 --max-update "${UPDATES:-100}")
  batch_flags=(--max-tokens 1000)
  read -ra metrics <<<"${METRICS:-s_bleu meteor d_bleu}" # pronoun accuracy would download an aligner
  merges=${MERGES:-2000}
  ;;
*) fail "SIZE must be full or small, not $size" ;;
esac

settings=${SETTINGS:-tuned}
case $settings in
tuned) # those of from-scratch.sh, but for the sizes, rates and numbers of updates
  optimizer_flags=(--optimizer muon --weight-decay 0.05 --clip-norm 1)
  sentence_flags+=(--encoder-normalize-before --decoder-normalize-before --max-doc-sentences 1)
  read -ra adapt_flags <<<"${ADAPT_FLAGS:-}"
  longest=
  ;;
paper)
  optimizer_flags=(--optimizer adam --adam-betas '(0.9, 0.98)')
  read -ra adapt_flags <<<"--adapt-lr 0.1 --adapt-share 0.01 --adapt-layers 0 --adapt-dropout 0.2 ${ADAPT_FLAGS:-}"
  longest=30 # sentences in a document
  ;;
*) fail "SETTINGS must be tuned or paper, not $settings" ;;
esac
[[ -z ${ABLATIONS:-} ]] || architectures=("$ABLATIONS")
[[ -z ${FEEDBACK:-} || (${ABLATIONS:-} && -f $FEEDBACK) ]] || fail "FEEDBACK must name a file, and needs ABLATIONS"
sheets=() # the adapter's answers, for a person to correct
for name in "${architectures[@]}"; do
  [[ $name =~ ^(concat|doct|han|san|qcn|mcn|gcnmt)$ ]] || fail "ARCHITECTURES and ABLATIONS take no $name"
done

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

# collect NAME PREFIX [FLAGS...]
collect() {
  local flags=(${lowercase:+--lowercase} ${longest:+--longest "$longest"})
  rm -f "$work/$1".*
  python "$root/examples/recipes/collect.py" "$2" "$work/$1" "$source_lang" "${target_lang:?}" "${@:3}" \
    ${flags[@]+"${flags[@]}"}
}

# prepare DOCUMENTS FLAGS...: keeps that many dev and test documents, or else all.
prepare() {
  local index training=() testing=()
  for index in "${!train[@]}"; do
    collect "train$index" "${train[index]}"
    training+=("$work/train$index")
  done
  collect valid "${valid[0]}" ${1:+--documents "$1"}
  for index in "${!tests[@]}"; do
    collect "test$index" "${tests[index]}" ${1:+--documents "$1"}
    testing+=("$work/test$index")
  done
  printf '%s\n' "${tests[@]##*/}" >"$work/tests.txt"
  rm -rf "$work/data"
  dynfact prepare --train "${training[@]}" --valid "$work/valid" --test "${testing[@]}" -s "$source_lang" \
    -t "$target_lang" --dest "$work/data" "${@:2}"
}

# show_time NAME UPDATES: passes fairseq's log on, and tells from its first speed how long the stage will take.
show_time() {
  local line is_shown=
  while IFS= read -r line; do
    printf '%s\n' "$line"
    if [[ -z $is_shown && $line =~ \ ups=([0-9.]*[1-9][0-9.]*),.*\ num_updates=([0-9]+) ]]; then
      is_shown=yes
      awk -v name="$1" -v left=$(($2 - BASH_REMATCH[2])) -v speed="${BASH_REMATCH[1]}" 'BEGIN {
        printf "%s: about %.0f minutes to go, at %s updates a second\n", name, left / speed / 60, speed }' >&3
    fi
  done
}

# run_training NAME FLAGS...: how the work is divided is no setting, so a run can go on with other GPUs.
run_training() {
  [[ " $* " =~ .*\ --max-update[\ =]([0-9]+) ]]
  local updates=${BASH_REMATCH[1]}
  ${launcher[@]+"${launcher[@]}"} fairseq-train "$work/data" --user-dir dynfact --save-dir "$work/$1" \
    --no-epoch-checkpoints --save-interval-updates 2000 --keep-interval-updates 1 --log-format simple \
    --distributed-world-size "$workers" "${batch_flags[@]}" "${@:2}" 2>&1 | show_time "$1" "$updates"
}

# fit NAME FLAGS...
fit() {
  stage "$1$suffix" run_training "$1$suffix" --seed "$seed" "${optimizer_flags[@]}" --lr-scheduler inverse_sqrt \
    --dropout 0.1 --label-smoothing 0.1 --skip-invalid-size-inputs-valid-test "${@:2}" \
    ${train_flags[@]+"${train_flags[@]}"}
}

# fit_on EARLIER NAME ARCHITECTURE TASK FLAGS...
fit_on() {
  fit "$2" --pretrained "$work/$1$suffix/checkpoint_best.pt" --arch "dynfact_$3" --task "document_$4" \
    "${tuning_flags[@]}" "${@:5}"
}

# run_generation PREFIX FLAGS...: writes $work/PREFIX.INDEX.hyp for each test set. Each GPU takes some of its documents.
# If the adapter trains on its own answers, they are kept in $work/PREFIX.INDEX.answersSHARD.
run_generation() {
  local index shard shards documents job jobs sheet=()
  for index in "${!tests[@]}"; do
    documents=$(grep -ac '^<d>$' "$work/test$index.$source_lang")
    shards=${SHARDS:-$((gpus ? gpus : 1))} jobs=()
    ((shards <= documents)) || shards=$documents
    rm -f "$work/$1.$index".{shard,answers}* # an earlier run may have had more shards
    for ((shard = 0; shard < shards; shard++)); do
      [[ " $* " != *" --adapt-feedback own "* ]] || sheet=(--adapt-feedback-sheet "$work/$1.$index.answers$shard")
      CUDA_VISIBLE_DEVICES=${devices[shard % (gpus ? gpus : 1)]:-} fairseq-generate "$work/data" --user-dir dynfact \
        --task document_translation --gen-subset "test${index#0}" --num-shards "$shards" --shard-id "$shard" \
        "${@:2}" ${sheet[@]+"${sheet[@]}"} >"$work/$1.$index.shard$shard" &
      jobs+=($!)
    done
    for job in "${jobs[@]}"; do
      wait "$job"
    done
    cat "$work/$1.$index".shard* >"$work/$1.$index.out"
    rm "$work/$1.$index".shard*
    hypotheses "$work/$1.$index.out" >"$work/$1.$index.hyp"
  done
}

# translate SYSTEM MODEL FLAGS...
translate() {
  stage "translate-$1$suffix" run_generation "translation-$1$suffix" --path "$work/$2$suffix/checkpoint_best.pt" --beam 5 \
    ${generate_flags[@]+"${generate_flags[@]}"} "${@:3}"
}

# adapt SYSTEM MODEL FLAGS...
adapt() {
  translate "$1" "$2" --adapt-copies 5 --adapt-seed "$seed" ${adapt_flags[@]+"${adapt_flags[@]}"} "${@:3}"
}

# row TABLE LABEL SYSTEM BASELINE
row() {
  [[ $seed != "${seeds[0]}" ]] || printf '%s\t%s\t%s\t%s\n' "$@" >>"$work/rows.tsv"
}

# context_model ARCHITECTURE: trains it and its adapter, and translates with and without adaptation.
context_model() {
  local flags=()
  case $settings-$1 in
  paper-doct) flags=(--freeze-sentence-model) ;;
  paper-han) flags=(--context-side joint --context-sentences 29) ;; # all earlier sentences of a piece
  esac
  fit_on sentence "$1" "$1" translation --max-doc-sentences 30 ${flags[@]+"${flags[@]}"}
  fit_on "$1" "$1-adapter" "$1" denoising --freeze-translator
  translate "$1" "$1-adapter" --adapt-copies 0
  adapt "$1-adapted" "$1-adapter"
}

# ablations ARCHITECTURE: the paper's tables 4 to 7, 9 and 10. Each row is tested against the model without adaptation.
ablations() {
  local name=$1 value
  # variant TABLE LABEL SYSTEM ADAPTER FLAGS...
  variant() {
    adapt "$name-$3" "$name-$4" "${@:5}"
    row "$1" "$2" "$name-$3" "$name"
  }
  usual() { row "$1" "$2" "$name-adapted" "$name"; }

  row "Table 4" "K = 0" "$name" -
  variant "Table 4" "K = 1" copies1 adapter --adapt-copies 1
  usual "Table 4" "K = 5"
  for value in 10 15; do
    variant "Table 4" "K = $value" "copies$value" adapter --adapt-copies "$value"
  done
  row "Table 5" "$name" "$name" -
  for value in fake noisy; do
    variant "Table 5" "${value^} adapting" "$value" adapter --adapt-task "$value"
  done
  usual "Table 5" Denoising
  for value in sentence context; do
    fit_on "$name" "$name-adapter-$value" "$name" denoising --freeze-translator --adapter-shares "$value"
    variant "Table 6" "${value^} encoder" "shares-$value" "adapter-$value"
  done
  usual "Table 6" Both
  variant "Table 7" Translation translation adapter --adapt-task translation
  fit_on "$name" "$name-adapter-masked" "$name" denoising --freeze-translator --noise masked
  variant "Table 7" "Masked sentences" masked adapter-masked --adapt-task masked
  usual "Table 7" Denoising
  [[ -z ${FEEDBACK:-} ]] ||
    also=$(checksum "$FEEDBACK") variant "Table 9" "Real feedback" feedback adapter --adapt-feedback "$FEEDBACK"
  variant "Table 9" "Fake feedback" own-feedback adapter --adapt-feedback own
  sheets+=("$work/translation-$name-own-feedback$suffix".*.answers*)
  usual "Table 9" "No feedback"
  for value in 97:0.03 98:0.02 99:0.01 99.5:0.005 99.7:0.003; do
    variant "Table 10" "${value%:*}% frozen" "frozen${value%:*}" adapter --adapt-share "${value#*:}"
  done
}

# prepare_corpus WORK_DIR [DATA_DIR]
prepare_corpus() {
  local prefix kept='' files=()
  work=$1 passed=' '
  data=${2:-$work/download}
  mkdir -p "$work"
  if [[ $# -eq 1 && -z ${TRAIN:-} ]]; then
    stage download download
  fi
  mapfile -t train < <(prefixes TRAIN "${corpus:?}.train*")
  mapfile -t valid < <(prefixes VALID "$corpus.dev")
  mapfile -t tests < <(prefixes TEST "$corpus.test*")
  for prefix in "${train[@]}" "${valid[@]}" "${tests[@]}"; do
    files+=("$prefix"* "${prefix%,*}" "${prefix#*,}")
  done
  [[ $size == small ]] && kept=${DOCUMENTS:-3}
  also="$longest $(checksum "${files[@]}")" stage prepare prepare "$kept" --subwords "${SUBWORDS:-bpe}" \
    --vocab-size "$merges"
}

run_systems() {
  local name
  : >"$work/rows.tsv"
  for seed in "${seeds[@]}"; do
    suffix=-seed$seed
    [[ $seed == 1 ]] && suffix=
    fit sentence --task document_translation --arch dynfact_sentence --share-decoder-input-output-embed \
      "${model_flags[@]}" "${sentence_flags[@]}"
    translate sentence sentence --adapt-copies 0
    for name in "${architectures[@]}"; do
      context_model "$name"
    done
    if [[ ${ABLATIONS:-} ]]; then
      ablations "$ABLATIONS"
      continue
    fi
    for name in "${architectures[@]}"; do
      row "Table 1" "$name" "$name" sentence
      row "Table 1" "+ adapter" "$name-adapted" "$name"
    done
    row "Table 1" Transformer sentence -
  done
}

# offer_sheet FOLDER: one file with all the answers. It is named after them, so that corrections are never replaced.
offer_sheet() {
  local sheet
  sheet=$1/feedback-$(checksum "${sheets[@]}" | cut -d ' ' -f 1).jsonl
  [[ -e $sheet ]] || cat "${sheets[@]}" >"$sheet"
  echo "For table 9's real feedback, correct each answer in $sheet, and run again with FEEDBACK=$sheet" >&2
}

# print_tables FOLDER WORK_DIR...: also keeps them in the folder, as Markdown and LaTeX.
print_tables() {
  local name=table
  if [[ ${ABLATIONS:-} ]]; then
    name=ablations
    [[ ${FEEDBACK:-} ]] || offer_sheet "$1"
  fi
  python "$root/examples/recipes/table.py" "${@:2}" --dest "$1/$name" --languages "$source_lang" "$target_lang" \
    --metrics "${metrics[@]}" --seeds "${seeds[@]}" ${lowercase:+--lowercase} ${ALIGNER:+--aligner "$ALIGNER"}
}

run_experiment() {
  [[ $# -ge 1 && $# -le 2 ]] || fail "usage: $(basename "$0") WORK_DIR [DATA_DIR]"
  prepare_corpus "$@"
  run_systems
  print_tables "$work" "$work"
}
