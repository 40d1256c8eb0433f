#!/usr/bin/env bash
# Trains the model that measured best, with its adapter, and exports it to OUT/model.
#
#   examples/best.sh DATA_DIR OUT
#
# It is t5-small, taught to read the previous sentence and its translation. DATA_DIR holds train-ende/NAME.{en,de},
# with or without NAME.docids, and benchmarks/news.dev.{en,de}. A second run goes on where the first stopped.
# CONTROL=1 trains a sentence model on the same text in the same way, to tell context from fine-tuning.
set -euo pipefail
# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

[[ $# -eq 2 ]] || fail "usage: best.sh DATA_DIR OUT"
data=$1
work=$2
model=${MODEL:-google-t5/t5-small}
corpora=("$data"/train-ende/*.en)
for file in "${corpora[0]}" "$data"/benchmarks/news.dev.{en,de}; do
  [[ -f $file ]] || fail "cannot read $file: no such file"
done
mkdir -p "$work"

# prepare NAME CORPUS...
prepare() {
  rm -rf "${work:?}/$1"
  dynfact prepare --train "${@:2}" --valid "$data/benchmarks/news.dev" --test "$data/benchmarks/news.dev" \
    -s en -t de --pretrained "$model" --dest "$work/$1"
}

# train DATA FLAG...
train() {
  fairseq-train "$work/$1" --user-dir dynfact --max-tokens 1000 --distributed-world-size 1 \
    --optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1 --lr-scheduler inverse_sqrt --warmup-updates 40 \
    --dropout 0 --attention-dropout 0 --activation-dropout 0 --log-interval 20 --disable-validation \
    --no-epoch-checkpoints --save-interval-updates 100 --keep-interval-updates 1 "${@:2}"
}

also=$(checksum "$data"/train-ende/*) stage select python "$root/examples/pronoun_pairs.py" "${corpora[@]%.en}" --dest "$work/selected"
also="$model $(checksum "$work"/selected.{en,de})" stage pairs prepare pairs "$work/selected"
architecture=(--arch dynfact_concat --separator none)
[[ -z ${CONTROL:-} ]] || architecture=(--arch dynfact_sentence)
stage translator train pairs --task document_translation "${architecture[@]}" --pretrained "$model" \
  --lr 3e-4 --max-update "${UPDATES:-200}" --save-dir "$work/translator"
blend() {
  remove_model "$2"
  python "$root/examples/blend.py" "$work/$1/checkpoint_last.pt" "$model" --dest "$2"
}
if [[ ${CONTROL:-} ]]; then
  stage blend blend translator "$work/model"
  exit
fi
stage blend blend translator "$work/blended"
also="$model $(checksum "$data"/train-ende/*)" stage documents prepare documents "${corpora[@]%.en}"
# Trained after the references, it translates after drafts, which keeps batches full.
also=$(<"$work/blend.done") stage adapter train documents --task document_denoising --arch dynfact_concat --target-context draft \
  --pretrained "$work/blended" --freeze-translator --adapter-layers 2 \
  --lr 2e-3 --max-update "${ADAPTER_UPDATES:-200}" --save-dir "$work/adapter"
stage export export_model adapter
echo "Translate with: dynfact translate INPUT -s en -t de --model $work/model"
