n=0
while [ $n -lt 150 ]; do
  count=$(seq $n | sort -r 2> /dev/null | wc -l)
  n=$((n + 1))
done
echo $count
