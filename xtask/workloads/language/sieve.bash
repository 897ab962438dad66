limit=150000 primes=()
for ((n = 2; n <= limit; n++)); do
  [[ -n ${crossed[n]} ]] && continue
  primes+=("$n")
  for ((m = n * n; m <= limit; m += n)); do crossed[m]=1; done
done
echo "${#primes[@]} ${primes[-1]}"
