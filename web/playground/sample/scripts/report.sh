#!/bin/bash
set -euo pipefail
declare -A sold
while IFS=, read -r _ _ product quantity _; do
  sold[$product]=$((${sold[$product]:-0} + quantity))
done < <(tail -n +2 /workspace/data/orders.csv)
for product in "${!sold[@]}"; do
  printf '%-8s %2d\n' "$product" "${sold[$product]}"
done | sort
