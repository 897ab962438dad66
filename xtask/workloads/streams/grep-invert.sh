# Leaves out a few short lines.
awk 'BEGIN {
    for (i = 1; i <= 16000; i++) print i * 48271 % 999983
}' > part
for i in $(seq 16); do cat part part part part part part part part; done > ids
for i in 1 2 3; do grep -v 777 ids | wc -l; done
