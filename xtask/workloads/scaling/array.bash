for ((n = 0; n < $1 * 10; n++)); do list+=("item $n"); done; for item in "${list[@]}"; do :; done; echo ${#list[@]}
