#!/bin/sh
# A Temporal server for tests and trials. It listens on this machine only, and asks for no login.
#
#   scripts/temporal.sh find              prints the program's path, or exits 1
#   scripts/temporal.sh install           gets conda-forge's temporalio-cli, unless there is one
#   scripts/temporal.sh start PORT [DB]   runs it until Ctrl-C; with a DB file, a restart loses nothing
set -eu
prefix=$(cd "$(dirname "$0")/.." && pwd)/.temporal

find_it() {
  command -v temporal || { [ -x "$prefix/bin/temporal" ] && echo "$prefix/bin/temporal"; }
}

install_it() {
  find_it >/dev/null && return
  if ! command -v micromamba >/dev/null; then
    echo "Neither temporal nor micromamba is on PATH. Install one of them." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge temporalio-cli >&2
}

case "${1:-}:$#" in
  find:1) find_it ;;
  install:1) install_it ;;
  start:2 | start:3)
    install_it
    export TEMPORAL_VERSION_CHECK_DISABLED=1
    exec "$(find_it)" server start-dev --headless --ip 127.0.0.1 --port "$2" ${3:+--db-filename "$3"}
    ;;
  *)
    sed -n '2,6s/^# \{0,1\}//p' "$0" >&2
    exit 2
    ;;
esac
