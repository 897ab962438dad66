n=0
while [ $n -lt 400 ]; do
  cat /dev/null > /dev/null
  n=$((n + 1))
done
echo $n
