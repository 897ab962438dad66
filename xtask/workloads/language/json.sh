# Parses JSON by recursive descent, and lists the path of each value.
skip_blanks() {
  while :; do
    case $input in ' '*) input=${input#?} ;; *) return ;; esac
  done
}
expect() {
  skip_blanks
  [ "${input%"${input#?}"}" = "$1" ] || return 1
  input=${input#?}
}
parse_string() {
  expect '"' || return 1
  string=
  while :; do
    local part="${input%%[\"\\]*}"
    input=${input#"$part"} string=$string$part
    case $input in
      \"*) input=${input#?}; return 0 ;;
      \\?*) input=${input#?}; string=$string${input%"${input#?}"} input=${input#?} ;;
      *) return 1 ;;
    esac
  done
}
emit() {
  count=$((count + 1))
  last="$1 ($2) = $3"
}
parse_value() {
  local path="$1" index=0 token
  skip_blanks
  case $input in
    '{'*)
      expect '{'
      until expect '}'; do
        parse_string && expect : && parse_value "$path.$string" || return 1
        expect , || :
      done ;;
    '['*)
      expect '['
      until expect ']'; do
        parse_value "$path[$index]" || return 1
        index=$((index + 1))
        expect , || :
      done ;;
    '"'*) parse_string && emit "$path" string "$string" ;;
    true* | false* | null* | [0-9-]*)
      token=${input%%[!a-z0-9.+-]*}
      input=${input#"$token"}
      emit "$path" literal "$token" ;;
    *) return 1 ;;
  esac
}
count=0 n=0
while [ $n -lt 1000 ]; do
  input='{"id": '$n', "name": "part \"'$n'\"", "tags": ["a", "bc", null], "size": {"w": 1.5, "h": -20}, "ok": true}'
  parse_value '' || echo "cannot parse $input"
  n=$((n + 1))
done
echo "$count $last"
