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

# stage NAME COMMAND...: runs COMMAND with its output in $work/NAME.log, unless it has finished before.
stage() {
  local name=$1 status=0 started=$SECONDS
  shift
  if [[ -e ${work:?}/$name.done ]]; then
    echo "$name: already done" >&2
    return
  fi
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
  touch "$work/$name.done"
  echo "$name: $((SECONDS - started)) s" >&2
}

# hypotheses LOG: the translations in a fairseq-generate log, in input order.
hypotheses() {
  grep -a '^D-' "$1" | sort -t - -k 2,2n | cut -f 3-
}
