#!/bin/sh
# Stops the daemon if it runs, and starts it again.
set -eu

self=$0
while [ -h "$self" ]; do
  target=$(readlink "$self")
  case $target in /*) self=$target ;; *) self=$(dirname "$self")/$target ;; esac
done
home=$(CDPATH='' cd -P "$(dirname "$self")/.." && pwd)

"$home/bin/stop.sh" "$@"
exec "$home/bin/startup.sh" "$@"
