# Puts short lines side by side.
awk 'BEGIN {
    for (i = 1; i <= 16000; i++) print i * 48271 % 999983
}' > part
for i in $(seq 16); do cat part part part part part part part part; done > ids
for i in 1 2; do paste -d , ids ids | wc -c; done
