#!/usr/bin/env bash
# Trains DocT and its adapter on t5-small, then translates a few TED talks with and without adaptation.
#
#   examples/quickstart.sh DATA_DIR [WORK_DIR]
#
# DATA_DIR holds train-ende/NAME.{en,de,docids}, and benchmarks/{ted,news}.dev.{en,de} with <d> lines.
# With the same WORK_DIR, a second run goes on where the first stopped.
set -euo pipefail
# shellcheck source=examples/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

[[ $# -ge 1 ]] || fail "usage: quickstart.sh DATA_DIR [WORK_DIR]"
data=$1
work=${2:-$(mktemp -d -t dynfact-quickstart.XXXXXX)}
model=${MODEL:-google-t5/t5-small}
for file in "$data"/benchmarks/{ted,news}.dev.{en,de}; do
  [[ -f $file ]] || fail "cannot read $file: no such file"
done
mkdir -p "$work"
echo "Working in $work" >&2

# short_documents COUNT FILE: the first COUNT documents that have at most 60 sentences.
short_documents() {
  awk -v wanted="$1" '
    function flush() { if (lines && lines <= 60 && wanted-- > 0) printf "<d>\n%s", text; text = ""; lines = 0 }
    /^<d>/ { flush(); next }
    { text = text $0 "\n"; lines++ }
    END { flush() }' "$2"
}

prepare() {
  local corpora=("$data"/train-ende/*.docids) language
  for language in en de; do
    short_documents 3 "$data/benchmarks/news.dev.$language" >"$work/valid.$language"
    short_documents 5 "$data/benchmarks/ted.dev.$language" >"$work/test.$language"
  done
  rm -rf "$work/data"
  dynfact prepare --train "${corpora[@]%.docids}" --valid "$work/valid" --test "$work/test" \
    -s en -t de --pretrained "$model" --dest "$work/data"
}

train() {
  fairseq-train "$work/data" --user-dir dynfact --arch dynfact_doct --max-tokens 1000 \
    --optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1 --lr-scheduler inverse_sqrt --warmup-updates 10 \
    --attention-dropout 0 --activation-dropout 0 --log-interval 10 --no-epoch-checkpoints "$@"
}

generate() {
  fairseq-generate "$work/data" --user-dir dynfact --task document_translation \
    --path "$work/$1/checkpoint_last.pt" --beam 5 --adapt-copies "$2"
}

also="$model $(checksum "$data"/train-ende/* "$data"/benchmarks/{ted,news}.dev.*)" stage prepare prepare
stage doct train --task document_translation --pretrained "$model" --freeze-sentence-model \
  --dropout 0 --lr 3e-4 --max-update "${DOCT_UPDATES:-60}" --save-dir "$work/doct"
stage adapter train --task document_denoising --pretrained "$work/doct/checkpoint_last.pt" --freeze-translator \
  --dropout 0.1 --lr 1e-3 --max-update "${ADAPTER_UPDATES:-120}" --save-dir "$work/adapter"
stage plain dynfact translate "$work/test.en" -s en -t de --model "$model" --context 0 --adapt off \
  --no-split --no-protect -o "$work/plain.de"
stage unadapted generate adapter 0
stage adapted generate adapter 5

sentences() { grep -v '^<d>' "$1"; }
sentences "$work/test.de" >"$work/reference.de"
bleu() { sacrebleu "$work/reference.de" --score-only --width 2; }

grep -ao 'document [0-9]*: reconstruction.*' "$work/adapted.log"
echo "BLEU on $(wc -l <"$work/reference.de") sentences of TED dev"
echo "  $(sentences "$work/plain.de" | bleu)  $model"
echo "  $(hypotheses "$work/unadapted.log" | bleu)  DocT, without adaptation"
echo "  $(hypotheses "$work/adapted.log" | bleu)  DocT, with adaptation (K=5)"
