for n in $(seq 150); do
  mkdir -p "tree/part$n"
  seq "$n" 400 > "tree/part$n/data.txt"
  cp "tree/part$n/data.txt" "tree/part$n/copy.txt"
done
find tree -name '*.txt' | xargs sed -i 's/99/xx/'
grep -rl xx tree | wc -l
rm -r tree
