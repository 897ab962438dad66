n=0 sum=0
while [ $n -lt 40000 ]; do
  eval "slot_$((n % 500))=\$n"
  eval "value=\$slot_$((n / 2 % 250))"
  sum=$((sum + ${value:-0}))
  n=$((n + 1))
done
echo $sum
