#!/bin/sh
# Runs the packaged product under seeded faults. Usage: testing/chaos.sh --seed N --seconds S [--soak]
set -eu
home=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
target=$home/testing/chaos/target
if [ ! -d "$target/lib" ]; then
  echo "Build first: mvn -DskipTests package" >&2
  exit 2
fi
cd "$home"
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
  -cp "$target/classes:$target/lib/*" io.canalpg.internal.chaos.Campaign "$home" "$@"
