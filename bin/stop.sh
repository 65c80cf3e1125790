#!/bin/sh
# Stops the daemon, and returns when it has saved its cursors and gone.
set -eu

self=$0
while [ -h "$self" ]; do
  target=$(readlink "$self")
  case $target in /*) self=$target ;; *) self=$(dirname "$self")/$target ;; esac
done
home=$(CDPATH='' cd -P "$(dirname "$self")/.." && pwd)
# shellcheck source=bin/common.sh
. "$home/bin/common.sh"

if ! find_daemon; then
  rm -f "$pid_file"
  echo "Canal PG is not running."
  exit 0
fi

kill "$pid"
pauses=0
while is_daemon "$pid"; do
  pauses=$((pauses + 1))
  if [ "$pauses" -gt 600 ]; then
    echo "Process $pid has not stopped. kill -9 $pid loses nothing, but repeats the last second's changes." >&2
    exit 1
  fi
  pause
done
rm -f "$pid_file"
echo "Canal PG has stopped."
