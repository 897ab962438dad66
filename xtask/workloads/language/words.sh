text='the quick brown fox jumps over the lazy dog and runs far away' round=0 vowels=0
while [ "$round" -lt 2500 ]; do
  for word in $text; do
    rest=$word reversed=
    while [ -n "$rest" ]; do
      letter=${rest%"${rest#?}"} rest=${rest#?}
      reversed=$letter$reversed
      case $letter in [aeiou]) vowels=$((vowels + 1)) ;; esac
    done
  done
  round=$((round + 1))
done
echo "$vowels $reversed"
