# Fills in {{name}} and {{name|filter}} in the lines of a template.
trim() {
  trimmed=${1#"${1%%[! ]*}"}
  trimmed=${trimmed%"${trimmed##*[! ]}"}
}
replace_all() {
  local rest="$1" done=
  while [ "${rest#*"$2"}" != "$rest" ]; do
    done=$done${rest%%"$2"*}$3 rest=${rest#*"$2"}
  done
  value=$done$rest
}
render() {
  local line="$1" tag filter
  rendered=
  while :; do
    case $line in *'{{'*'}}'*) ;; *) break ;; esac
    rendered=$rendered${line%%'{{'*} line=${line#*'{{'}
    tag=${line%%'}}'*} line=${line#*'}}'} filter=
    case $tag in *'|'*) filter=${tag#*|} tag=${tag%%|*} ;; esac
    trim "$tag"
    eval "value=\${field_$trimmed-}"
    trim "$filter"
    case $trimmed in
      html) replace_all "$value" '&' '&amp;'; replace_all "$value" '<' '&lt;' ;;
      slug) replace_all "$value" ' ' - ;;
      base) value=${value##*/} ;;
    esac
    rendered=$rendered$value
  done
  rendered=$rendered$line
}
n=0 size=0 field_site=example.org
while [ $n -lt 3500 ]; do
  field_title="Salt & pepper <part $n>" field_file=/srv/pages/$n/index.md field_author="Writer $((n % 17))"
  for line in '<title>{{ title | html }} - {{site}}</title>' '<body>' \
    '<a href="/by/{{ author | slug }}/{{ file | base }}">{{ author }}</a>{{ missing }}'; do
    render "$line"
    size=$((size + ${#rendered}))
  done
  n=$((n + 1))
done
echo "$size $rendered"
