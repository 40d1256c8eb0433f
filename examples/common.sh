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
stage() {
  local name=$1 status=0 started=$SECONDS settings record=${work:?}/$1.settings
  settings=$(settings_of "$@")
  settings=${settings//"$work/"/WORK/} # so that the folder can be moved
  passed+="$name "
  shift
  if [[ -f $record && $(<"$record") == "$settings" ]]; then
    if [[ -e $work/$name.done && (! -e $work/$name.trained || -d $work/$name) ]]; then
      echo "$name: already done" >&2
      return
    fi
  elif has_checkpoints "$name"; then
    fail "$work/$name was trained with other settings: use another work folder, or delete it to train it again." \
      "The difference: $(diff -N "$record" - <<<"$settings" | grep '^[<>]' | head -n 8 | tr '\n' ' ')"
  fi
  rm -f "$work/$name.done"
  echo "$settings" >"$record"
  set +e # in a condition, `set -e` would be off inside COMMAND
  (
    set -e
    "$@"
  ) >"$work/$name.log" 2>&1
  status=$?
  set -e
  if ((status)); then
    tail -n 5 "$work/$name.log" >&2
    exit "$status"
  fi
  if has_checkpoints "$name"; then # training again may give other weights, which the stages after it must notice
    date >"$work/$name.trained"
    settings+=$(<"$work/$name.trained")
  fi
  cksum <<<"$settings" >"$work/$name.done"
  echo "$name: $((SECONDS - started)) s" >&2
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
