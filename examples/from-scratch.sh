#!/usr/bin/env bash
# Trains a small translator from nothing, then DocT and its adapter, and scores them with and without adaptation.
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
mkdir -p "$work"

updates=${UPDATES:-4000}
later_updates=${LATER_UPDATES:-1000}
read -ra extra_flags <<<"${TRAIN_FLAGS:-}"
read -ra size_flags <<<"${SIZE_FLAGS:---encoder-embed-dim 256 --encoder-ffn-embed-dim 768 --encoder-attention-heads 4 --encoder-layers 3 --decoder-layers 2}"
corpora=("$data/dev" "$data/test")
splits=(valid test)
if [[ -f $data/../handbook/test.en ]]; then
  corpora+=("$data/../handbook/test")
  splits+=(test1)
fi

prepare() {
  rm -rf "$work/data"
  dynfact prepare --train "$data/memory" --valid "${corpora[0]}" --test "${corpora[@]:1}" -s en -t de \
    --vocab-size "${VOCABULARY:-4000}" --dest "$work/data"
}

# fit NAME UPDATES RATE FLAGS...: the rate rises for a twelfth of the updates, and then falls to zero.
fit() {
  fairseq-train "$work/data" --user-dir dynfact --save-dir "$work/$1" --max-update "$2" --total-num-update "$2" \
    --lr "$3" --warmup-updates $(($2 / 12 + 1)) --lr-scheduler polynomial_decay --optimizer adam \
    --adam-betas '(0.9, 0.98)' --clip-norm 1 --dropout 0.1 --label-smoothing 0.1 --max-tokens 2000 \
    --no-epoch-checkpoints --save-interval-updates 250 --keep-interval-updates 1 --log-interval 50 \
    --skip-invalid-size-inputs-valid-test "${@:4}" ${extra_flags[@]+"${extra_flags[@]}"}
}

# score NAME MODEL FLAGS...: writes NAME's BLEU on each set to $work/NAME.row.
score() {
  local index row=
  for index in "${!splits[@]}"; do
    local output=$work/$1.${splits[index]}
    fairseq-generate "$work/data" --user-dir dynfact --task document_translation --beam 5 \
      --path "$work/$2/checkpoint_best.pt" --gen-subset "${splits[index]}" "${@:3}" >"$output.out"
    hypotheses "$output.out" >"$output.hyp"
    grep -av '^<d>$' "${corpora[index]}.de" >"$output.ref"
    row+=" $(sacrebleu "$output.ref" --input "$output.hyp" --score-only --width 2) |"
  done
  echo "$row" >"$work/$1.row"
}

# row LABEL NAME MODEL FLAGS...
row() {
  stage "score-$2" score "${@:2}"
  echo "| $1 |$(cat "$work/$2.row")" | tee -a "$work/table.md"
}

stage prepare prepare
labels=(Dev Test "Handbook test")
{
  echo "| BLEU |$(printf ' %s |' "${labels[@]:0:${#splits[@]}}")"
  echo "|---|$(printf -- '--:|%.0s' "${splits[@]}")"
} | tee "$work/table.md"

# A sentence model learns faster from short pieces, since each batch then mixes many documents.
stage sentence fit sentence "$updates" 2e-3 --task document_translation --arch dynfact_sentence "${size_flags[@]}" \
  --encoder-normalize-before --decoder-normalize-before --share-all-embeddings --max-doc-sentences 4
row Sentence sentence sentence

stage doct fit doct "$later_updates" 1e-3 --task document_translation --arch dynfact_doct \
  --pretrained "$work/sentence/checkpoint_best.pt" --freeze-sentence-model
stage adapter fit adapter "$later_updates" 2e-3 --task document_denoising --arch dynfact_doct \
  --pretrained "$work/doct/checkpoint_best.pt" --freeze-translator
export_model() {
  rm -rf "$work/model"
  dynfact export "$work/adapter/checkpoint_best.pt" "$work/model"
}
stage export export_model
row DocT doct adapter --adapt-copies 0
row "DocT, adapted" adapted adapter
row "DocT, adapted to fake targets" fake adapter --adapt-task fake
row "DocT, with the training set as a memory" memory adapter --adapt-copies 0 --adapt-memory train
