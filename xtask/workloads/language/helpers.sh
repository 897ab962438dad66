larger() { if [ "$1" -gt "$2" ]; then echo "$1"; else echo "$2"; fi; }
n=0 best=0
while [ $n -lt 1500 ]; do
  best=$(larger "$best" "$((n * 7919 % 1013))")
  n=$((n + 1))
done
echo "$best"
