#!/usr/bin/env bash
# Trains a small translator from nothing, then context models and their adapters, and scores them.
#
#   examples/from-scratch.sh DATA_DIR WORK_DIR
#
# DATA_DIR holds memories/libreoffice/{memory,dev,test}.{en,de,docids}, or is itself such a folder. The test set of a
# folder `handbook` beside that one is scored too. A second run goes on where the first stopped. See docs/recipes.md.
set -euo pipefail
# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

[[ $# -eq 2 ]] || fail "usage: from-scratch.sh DATA_DIR WORK_DIR"
data=$1
work=$2
[[ -d $data/memories/libreoffice ]] && data=$data/memories/libreoffice
for file in "$data"/{memory,dev,test}.{en,de}; do
  [[ -f $file ]] || fail "cannot read $file: no such file"
done

updates=${UPDATES:-3200}
later_updates=${LATER_UPDATES:-300}
read -ra models <<<"${MODELS-doct alternating}"
read -ra extra_flags <<<"${TRAIN_FLAGS:-}"
read -ra adapt_flags <<<"${ADAPT_FLAGS:---adapt-lr 0.03 --adapt-layers 0 --adapt-dropout 0}"
read -ra size_flags <<<"${SIZE_FLAGS:---encoder-embed-dim 128 --encoder-ffn-embed-dim 512 --encoder-attention-heads 4 --encoder-layers 3 --decoder-layers 2}"
corpora=("$data/dev" "$data/test")
[[ -f $data/../handbook/test.en ]] && corpora+=("$data/../handbook/test")
splits=(valid test test1)
labels=(Dev Test "Handbook test")
sets=()
for name in ${SETS-dev test handbook}; do
  case $name in
  dev) sets+=(0) ;;
  test) sets+=(1) ;;
  handbook) ((${#corpora[@]} < 3)) || sets+=(2) ;;
  *) fail "SETS may hold dev, test and handbook, not $name" ;;
  esac
done
for name in ${models[@]+"${models[@]}"}; do
  [[ $name =~ ^(doct|alternating|rehearsed|han|san|qcn|mcn|gcnmt)$ ]] ||
    fail "MODELS may hold doct, alternating, rehearsed, han, san, qcn, mcn and gcnmt, not $name"
done
mkdir -p "$work"

prepare() {
  rm -rf "$work/data"
  dynfact prepare --train "$data/memory" --valid "${corpora[0]}" --test "${corpora[@]:1}" -s en -t de \
    --vocab-size "${VOCABULARY:-4000}" --dest "$work/data"
}

# fit NAME FLAGS...
fit() {
  stage "$1" fairseq-train "$work/data" --user-dir dynfact --save-dir "$work/$1" --optimizer muon --weight-decay 0.05 \
    --clip-norm 1 --dropout 0.1 --label-smoothing 0.1 --max-tokens 2000 --no-epoch-checkpoints \
    --save-interval-updates 250 --keep-interval-updates 1 --log-interval 50 --skip-invalid-size-inputs-valid-test \
    "${@:2}" ${extra_flags[@]+"${extra_flags[@]}"}
}

# fit_for UPDATES NAME FLAGS...: the rate rises for a twelfth of the updates, and then falls to zero.
fit_for() {
  fit "${@:2}" --max-update "$1" --total-num-update "$1" --warmup-updates $(($1 / 12 + 1)) \
    --lr-scheduler polynomial_decay
}

# fit_to_plateau NAME FLAGS...: an epoch that gains less than 1% on dev cuts the rate, and the third such ends the run.
fit_to_plateau() {
  fit "$@" --best-checkpoint-metric reconstruction_loss --lr-scheduler reduce_lr_on_plateau --lr-threshold 0.01 \
    --lr-shrink 0.3 --lr 3e-3 --stop-min-lr 2e-4 --warmup-init-lr 3e-4 --warmup-updates 30 \
    --max-update "${ADAPTER_UPDATES:-8000}"
}

# go_on NAME ARCHITECTURE FLAGS...: the sentence model's further training, which is the same for every architecture.
go_on() {
  fit_for "$later_updates" "$1" --task document_translation --arch "dynfact_$2" --lr 3e-3 --max-doc-sentences 16 \
    --pretrained "$work/sentence/checkpoint_last.pt" "${@:3}"
}

# translate MODEL SPLIT FLAGS...
translate() {
  fairseq-generate "$work/data" --user-dir dynfact --task document_translation --beam 5 \
    --path "$work/$1/checkpoint_last.pt" --gen-subset "${@:2}"
}

# cell CORPUS LOG...: the BLEU of the last log and, if there are two, its difference from the first.
cell() {
  dynfact score -s en -t de --reference "$1.de" --metrics s_bleu --markdown \
    --hypothesis "${@:2}" | sed -n '3{s/^|[^|]*|//; s/^[^|]*|\(..*\)/\1/; s/| *\([-+]\)/(\1/; s/ p=.*/) |/; s/  */ /g; p}'
}

# row LABEL NAME BASELINE MODEL FLAGS...: BASELINE names an earlier row, or is -.
row() {
  local index line="| $1 |"
  for index in ${sets[@]+"${sets[@]}"}; do
    local split=${splits[index]} baseline=()
    stage "$2.$split" translate "$4" "$split" "${@:5}"
    hypotheses "$work/$2.$split.log" >"$work/$2.$split.hyp"
    [[ $3 == - ]] || baseline=("$work/$3.$split.log")
    line+=$(cell "${corpora[index]}" ${baseline[@]+"${baseline[@]}"} "$work/$2.$split.log")
  done
  echo "$line" | tee -a "$work/table.md"
}

# adapted_row LABEL NAME BASELINE MODEL FLAGS...
adapted_row() {
  row "$@" ${adapt_flags[@]+"${adapt_flags[@]}"}
}

# doct_rows LABEL NAME MODEL
doct_rows() {
  stage "export-$2" export_model "$3"
  row "$1" "$2" longer "$3" --adapt-copies 0
  adapted_row "+ adapted" "$2-adapted" "$2" "$3"
  adapted_row "+ adapted to another document" "$2-another" "$2" "$3" --adapt-to-another
  adapted_row "+ adapted to fake targets" "$2-fake" "$2" "$3" --adapt-task fake
  row "+ the training set as a memory" "$2-memory" "$2" "$3" --adapt-copies 0 --adapt-memory train
}

also="${VOCABULARY:-} $(checksum "$data"/memory.* "${corpora[@]/%/.en}" "${corpora[@]/%/.de}")" stage prepare prepare
header="| BLEU |"
rule="|---|"
for index in ${sets[@]+"${sets[@]}"}; do
  header+=" ${labels[index]} |"
  rule+="--:|"
done
printf '%s\n' "$header" "$rule" | tee "$work/table.md"

# Pieces of one sentence, so that each batch mixes many documents.
fit_for "$updates" sentence --task document_translation --arch dynfact_sentence "${size_flags[@]}" --lr 1e-2 \
  --encoder-normalize-before --decoder-normalize-before --share-all-embeddings --max-doc-sentences 1
row Sentence sentence - sentence
((${#models[@]})) || exit 0
go_on longer sentence
row "Sentence, trained further" longer sentence longer

for name in "${models[@]}"; do
  architecture=$name
  [[ $name == alternating || $name == rehearsed ]] && architecture=doct
  go_on "$architecture" "$architecture" --context-start 0.5
  adapter=(--task document_denoising --arch "dynfact_$architecture" --pretrained "$work/$architecture/checkpoint_last.pt")
  case $name in
  doct)
    fit_to_plateau doct-adapter "${adapter[@]}" --freeze-translator
    doct_rows DocT doct doct-adapter
    ;;
  alternating)
    fit_to_plateau alternating "${adapter[@]}"
    doct_rows "DocT, trained in turn with its adapter" alternating alternating
    ;;
  rehearsed)
    fit_to_plateau doct-adapter "${adapter[@]}" --freeze-translator
    update=(--adapt-lr 0.05 --adapt-layers 0 --adapt-dropout 0)
    fit_for "$later_updates" rehearsed --task document_denoising --arch dynfact_doct --freeze-translator --lr 5e-4 \
      --pretrained "$work/doct-adapter/checkpoint_last.pt" --max-tokens 1000 --rehearse --learn-adapt-rates "${update[@]}"
    row DocT doct longer doct-adapter --adapt-copies 0
    row "+ adapted as rehearsed" rehearsed-adapted doct rehearsed "${update[@]}"
    row "+ the same, to another document" rehearsed-another doct rehearsed "${update[@]}" --adapt-to-another
    ;;
  *)
    fit_for "$later_updates" "$name-adapter" "${adapter[@]}" --freeze-translator --lr 5e-3
    row "$(tr '[:lower:]' '[:upper:]' <<<"$name")" "$name" longer "$name-adapter" --adapt-copies 0
    adapted_row "+ adapted" "$name-adapted" "$name" "$name-adapter"
    adapted_row "+ adapted to another document" "$name-another" "$name" "$name-adapter" --adapt-to-another
    ;;
  esac
done
