#!/usr/bin/env bash
# Sourced by the examples: finds the programs, and runs stages that can be resumed.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
if ! command -v dynfact >/dev/null; then
  "$root/scripts/setup"
  PATH=$root/.venv/bin:$PATH
fi
python -c 'import dynfact.plugin' >/dev/null # says how to install fairseq, if it is missing

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 2
}

count_gpus() {
  python -c 'import torch; print(torch.cuda.device_count())'
}

passed=' ' # the names of this run's stages so far

has_checkpoints() {
  [[ -f ${work:?}/$1/checkpoint_last.pt ]] || compgen -G "$work/$1/adapter-*" >/dev/null
}

# checksum FILE...: for `also`, so that a stage notices other data.
checksum() {
  cat "$@" 2>/dev/null | cksum || true
}

# settings_of NAME COMMAND...: a line for each thing that decides a stage's result. These are its words, the variable
# `also`, and the stamps of the earlier stages that it builds on: `prepare`, and any that a word names, alone or as a path.
settings_of() {
  local word earlier
  printf '%s\n' "${@:2}" "${also:-}"
  for word in prepare "${@:2}"; do
    earlier=${word#"${work:?}"/}
    earlier=${earlier%%/*}
    if [[ $earlier != "$1" && $passed == *" $earlier "* ]]; then
      echo "after $earlier $(<"$work/$earlier.done")"
    fi
  done
}

# stage NAME COMMAND...: runs COMMAND with its output in $work/NAME.log, unless it has finished with the same settings.
# With other settings it runs again, but never over checkpoints.
# COMMAND sees these variables in the place of a recipe's own, which is why their names are so long.
stage() {
  local stage_path=${work:?}/$1 stage_start=$SECONDS stage_status stage_settings
  stage_settings=$(settings_of "$@")
  stage_settings=${stage_settings//"$work/"/WORK/} # so that the folder can be moved
  passed+="$1 "
  if [[ -f $stage_path.settings && $(<"$stage_path.settings") == "$stage_settings" ]]; then
    if [[ -e $stage_path.done && (! -e $stage_path.trained || -d $stage_path) ]]; then
      echo "$1: already done" >&2
      return
    fi
  elif has_checkpoints "$1"; then
    fail "$stage_path was trained with other settings: use another work folder, or delete it to train it again." \
      "The difference: $(diff -N "$stage_path.settings" - <<<"$stage_settings" | grep '^[<>]' | head -n 8 | tr '\n' ' ')"
  fi
  rm -f "$stage_path.done"
  echo "$stage_settings" >"$stage_path.settings"
  set +e # in a condition, `set -e` would be off inside COMMAND
  (
    set -e
    "${@:2}"
  ) >"$stage_path.log" 2>&1
  stage_status=$?
  set -e
  if ((stage_status)); then
    tail -n 5 "$stage_path.log" >&2
    exit "$stage_status"
  fi
  if has_checkpoints "$1"; then # training again may give other weights, which the stages after it must notice
    date >"$stage_path.trained"
    stage_settings+=$(<"$stage_path.trained")
  fi
  cksum <<<"$stage_settings" >"$stage_path.done"
  echo "$1: $((SECONDS - stage_start)) s" >&2
}

# remove_model FOLDER: makes room for a stage that runs again. A folder that holds anything else stays, and is refused.
remove_model() {
  [[ ! -f $1/dynfact.json ]] || rm -rf "$1"
}

# export_model STAGE: its last checkpoint becomes $work/model.
export_model() {
  remove_model "$work/model"
  dynfact export "$work/$1/checkpoint_last.pt" "$work/model"
}

# hypotheses LOG: the translations in a fairseq-generate log, in input order.
hypotheses() {
  grep -a '^D-' "$1" | sort -t - -k 2,2n | cut -f 3-
}
