declare -A map; for ((n = 0; n < $1 * 5; n++)); do map[key$n]=$n; done; for key in "${!map[@]}"; do ((sum += map[$key])); done; echo $sum
