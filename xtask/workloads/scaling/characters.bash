for unit in ab aé; do printf -v text "$unit%.0s" $(seq $(($1 * 2))); for ((n = 0; n < ${#text}; n++)); do [[ ${text:n:1} == a ]] && ((found++)); done; done; echo $found
