#!/bin/sh
# Runs the packaged product under seeded faults. Usage: testing/chaos.sh --seed N --seconds S [--soak]
set -eu
home=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
target=$home/testing/chaos/target
cd "$home"
# A build without tests leaves out the older versions of PostgreSQL.
if [ ! -d "$target/lib" ] || [ ! -d canal-parse-pg/target/postgres ]; then
  mvn -B -q -DskipTests -DskipOlderPostgres=false package
fi
# ZooKeeper and the links live in this JVM, so a long pause would be a fault that nobody had counted.
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:+UseG1GC -XX:TieredStopAtLevel=1 \
  -cp "$target/classes:$target/lib/*" io.canalpg.internal.chaos.Campaign "$home" "$@"
