start=1 longest=0
while [ $start -le 2500 ]; do
  n=$start steps=0
  until [ $n -eq 1 ]; do
    if [ $((n % 2)) -eq 0 ]; then n=$((n / 2)); else n=$((3 * n + 1)); fi
    : $((steps += 1))
  done
  test "$steps" -gt "$longest" && longest=$steps
  start=$((start + 1))
done
echo $longest
