#!/bin/sh
# Builds Canal PG and measures it. Usage: testing/benchmark.sh [speed|cluster [ROWS [ROUNDS]]]
set -eu
home=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)

for bin in /usr/lib/postgresql/*/bin; do
  PATH=$PATH:$bin
done
if ! command -v pg_recvlogical >/dev/null; then
  echo "The benchmark needs pg_recvlogical on the PATH. Debian has it in postgresql-client." >&2
  exit 1
fi

(cd "$home" && mvn -B -q -DskipTests -pl canal-server,testing/stock-client,testing/benchmarks -am package)
target=$home/testing/benchmarks/target
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -cp "$target/classes:$target/lib/*" \
  io.canalpg.internal.benchmarks.Benchmark "$home" "$@"
