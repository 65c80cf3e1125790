#!/bin/sh
# Runs Jazzer on the parsers. Usage: testing/fuzz.sh SECONDS [PARSER...]
set -eu
home=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
parsers="pgoutput frames entries log state configuration decoderbufs"

usage() {
  echo "Usage: testing/fuzz.sh SECONDS [PARSER...]" >&2
  echo "SECONDS is 1 or more. The parsers are: $parsers" >&2
  exit 2
}

seconds=${1:-}
case $seconds in '' | 0* | *[!0-9]*) usage ;; esac
shift
# shellcheck disable=SC2086 # A word for each.
[ $# -gt 0 ] || set -- $parsers
for parser in "$@"; do
  case " $parsers " in *" $parser "*) ;; *) usage ;; esac
done
cd "$home"
mvn -B -q -DskipTests -Pfuzz -pl testing/fuzz -am package

cd testing/fuzz
# A setting may name any host, and none is to be looked up.
echo "127.0.0.1 localhost" >target/hosts
for parser in "$@"; do
  mkdir -p "target/corpus/$parser" "inputs/$parser"
  # The hooks that look for injections know nothing of what is meant to be a path or a pattern here.
  "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xmx256m -XX:+UseSerialGC -XX:-OmitStackTraceInFastThrow -Djdk.net.hosts.file=target/hosts \
    -cp "target/classes:target/lib/*" com.code_intelligence.jazzer.Jazzer \
    --target_class=io.canalpg.internal.fuzz.Fuzzer --target_args="$parser" --instrumentation_includes='io.canalpg.**' --custom_hook_includes='io.canalpg.**' \
    --disabled_hooks="$(for hook in FilePathTraversal RegexInjection ReflectiveCall ServerSideRequestForgery SqlInjection; do printf 'com.code_intelligence.jazzer.sanitizers.%s:' $hook; done)" \
    --keep_going=20 --reproducer_path=target -artifact_prefix="inputs/$parser/" \
    -max_total_time="$seconds" -timeout=10 -max_len=16384 -verbosity=0 -print_final_stats=1 "target/corpus/$parser" "inputs/$parser"
done
