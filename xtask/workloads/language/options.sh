parse() {
  verbose=0 output= files=
  while [ $# -gt 0 ]; do
    case $1 in
      -v | --verbose) verbose=$((verbose + 1)) ;;
      --output=*) output=${1#*=} ;;
      -o) shift; output=$1 ;;
      *) files="$files${files:+ }${1%.*}" ;;
    esac
    shift
  done
}
round=0 line='-v --output=build/app main.c -o out util.c --verbose io.c'
while [ $round -lt 15000 ]; do
  parse $line
  round=$((round + 1))
done
echo "$verbose $output $files"
