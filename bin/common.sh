# shellcheck shell=sh disable=SC2034,SC2154 # the scripts that source this set home, and use the rest
# What startup.sh and stop.sh share: their one option, and the daemon's process id.

conf=$home/conf
case $#:${1:-} in
  0:) ;;
  2:--conf) conf=$2 ;;
  1:--conf=*) conf=${1#--conf=} ;;
  *)
    echo "Usage: $(basename "$0") [--conf DIR]" >&2
    exit 2
    ;;
esac
if [ ! -d "$conf" ]; then
  echo "$conf is not a folder. Pass the folder that holds instance.properties with --conf." >&2
  exit 2
fi
conf=$(CDPATH='' cd -P "$conf" && pwd)
logs=${CANAL_LOG_DIR:-$(dirname "$conf")/logs}
pid_file=$logs/canal.pid

command_line() {
  if [ -r "/proc/$1/cmdline" ]; then
    tr '\0' ' ' <"/proc/$1/cmdline"
  else
    ps -ww -o args= -p "$1"
  fi 2>/dev/null
}

# Whether process $1 is a daemon. After a crash, its id may have gone to something else.
is_daemon() {
  command_line "$1" | grep -q 'io\.canalpg\..*Main server'
}

# Sets pid, and succeeds if that daemon runs.
find_daemon() {
  pid=$(cat "$pid_file" 2>/dev/null) && [ -n "$pid" ] && is_daemon "$pid" || return 1
  if ! command_line "$pid" | grep -qF -e "--conf $conf --log-dir"; then
    echo "$logs belongs to process $pid, which runs another conf folder than $conf." >&2
    echo "Give each daemon its own CANAL_LOG_DIR." >&2
    exit 1
  fi
}

pause() {
  sleep 0.1 2>/dev/null || sleep 1
}
