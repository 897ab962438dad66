# A command with options, checks of its arguments, and a log that is mostly off.
log() {
  local level="$1"
  shift
  if [ "$level" -le "$verbosity" ] && [ -z "$quiet" ]; then message="[$level] $*"; fi
}
is_number() { case $1 in '' | *[!0-9]*) return 1 ;; esac; }
deploy() {
  local option host=localhost port=22 user force=no verbosity=0 quiet=
  OPTIND=1
  while getopts :h:p:u:fqv option; do
    case $option in
      h) host=$OPTARG ;;
      p) is_number "$OPTARG" && port=$OPTARG ;;
      u) user=$OPTARG ;;
      f) force=yes ;;
      q) quiet=1 ;;
      v) verbosity=$((verbosity + 1)) ;;
      *) log 0 unknown option "$OPTARG"; return 2 ;;
    esac
  done
  shift $((OPTIND - 1))
  [ $# -ge 1 -a "$port" -gt 0 -a "$port" -lt 65536 ] || return 2
  if [ ! -z "${user:-}" -o "$force" = yes ]; then log 1 connecting to "${user:-root}@$host:$port"; fi
  for file in "$@"; do
    log 2 copying "$file" to "$host"
    copied=$((copied + 1))
  done
}
copied=0 n=0
while [ $n -lt 5000 ]; do
  deploy -vv -h "node$((n % 9)).example.org" -p $((2000 + n)) -u deploy -- app.tar "release notes.txt"
  deploy -fq -p22 site.conf
  deploy -x || failed=$?
  n=$((n + 1))
done
echo "$copied $failed $message"
