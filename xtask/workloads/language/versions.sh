# Sorts version numbers by insertion, and splits each one with `set --`.
split_version() {
  local version="${1#v}" saved="$IFS"
  case $version in *-*) suffix=${version#*-} version=${version%%-*} ;; *) suffix= ;; esac
  IFS=.
  set -- $version
  IFS=$saved
  major=${1:-0} minor=${2:-0} patch=${3:-0}
}
is_older() {
  split_version "$1"
  local a="$major" b="$minor" c="$patch" early="$suffix"
  split_version "$2"
  if [ "$a" -ne "$major" ]; then [ "$a" -lt "$major" ]
  elif [ "$b" -ne "$minor" ]; then [ "$b" -lt "$minor" ]
  elif [ "$c" -ne "$patch" ]; then [ "$c" -lt "$patch" ]
  else [ -n "$early" ] && [ -z "$suffix" ]
  fi
}
insert() {
  local new="$1" before=
  shift
  while [ $# -gt 0 ] && is_older "$1" "$new"; do
    before="$before $1"
    shift
  done
  sorted="$before $new $*"
}
round=0 seed=1
while [ $round -lt 60 ]; do
  sorted= n=0
  while [ $n -lt 35 ]; do
    seed=$(((seed * 1103 + 12345) % 65521))
    version=v$((seed % 4)).$((seed / 4 % 12))
    [ $((seed % 3)) -eq 0 ] || version=$version.$((seed / 48 % 20))
    [ $((seed % 7)) -ne 0 ] || version=$version-rc1
    insert "$version" $sorted
    n=$((n + 1))
  done
  round=$((round + 1))
done
echo $sorted
