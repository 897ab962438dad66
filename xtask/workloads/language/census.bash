declare -A seen
for ((n = 0; n < 20000; n++)); do
  IFS=, read -ra cells <<< "item$((n % 701)),Red Apple,$n"
  name=${cells[1],,}
  key="${cells[0]:4}-${name// /_}"
  [[ $key =~ ^[0-9]*7- ]] && ((seen[$key]++))
  printf -v label '%05d' "${cells[2]}"
done
echo "${#seen[@]} $label"
