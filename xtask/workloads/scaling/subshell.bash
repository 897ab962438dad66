for ((n = 0; n < $1 * 2; n++)); do printf -v "v$n" %s $n; done; for n in {1..100}; do (cd .); x=$(echo $n); done
