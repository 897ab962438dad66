n=0
while [ $n -lt 20000 ]; do
  echo "2026-01-$((n % 28 + 1)) account$((n % 13)) $((n * 37 % 1000)) monthly fee"
  n=$((n + 1))
done > ledger
sum=0
while read -r day account amount note; do
  if [ "$account" = account7 ]; then printf '%-12s %6d %s\n' "$day" "$amount" "$note" >> report; fi
  sum=$((sum + amount))
done < ledger
echo $sum
rm ledger report
