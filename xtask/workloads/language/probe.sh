# Probes for features as a configure script does, with its answers cached in variables whose names are worked out.
set_variable() { eval "$1=\$2"; }
append() { eval "$1=\"\${$1}\$2\""; }
to_name() {
  name= rest=$1
  while :; do
    case $rest in
      *[!a-zA-Z0-9_]*) name=$name${rest%%[!a-zA-Z0-9_]*}_ rest=${rest#*[!a-zA-Z0-9_]} ;;
      *) name=$name$rest; break ;;
    esac
  done
}
check_header() {
  to_name "$1"
  cache=cv_header_$name
  if eval test \"x\${$cache+set}\" = xset; then
    cached=$((cached + 1))
  else
    case $host in
      *-linux-* | *-gnu*) case $1 in windows.h | mach/*) found=no ;; *) found=yes ;; esac ;;
      *-darwin*) case $1 in linux/* | windows.h) found=no ;; *) found=yes ;; esac ;;
      *) found=no ;;
    esac
    set_variable "$cache" "$found"
  fi
  eval "result=\$$cache"
  if test "x$result" = xyes && test "$cross_compiling" != yes; then append defines " -DHAVE_$name=1"; fi
}
headers='stdio.h stdlib.h sys/types.h sys/stat.h linux/fs.h mach/mach.h windows.h netinet/in.h arpa/inet.h unistd.h'
cached=0 round=0 cross_compiling=no
while test $round -lt 1200; do
  for host in x86_64-pc-linux-gnu aarch64-apple-darwin23; do
    saved_IFS=$IFS IFS=-
    set x $host
    shift
    cpu=$1 vendor=$2
    shift 2
    os=$* IFS=$saved_IFS defines=
    for header in $headers; do check_header "$header"; done
    test $((round % 4)) -eq 0 && unset cv_header_stdio_h cv_header_linux_fs_h cv_header_mach_mach_h
  done
  round=$((round + 1))
done
echo "$cached $cpu $vendor $os$defines"
