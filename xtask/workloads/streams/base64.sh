# Encodes binary data.
seq 60000 | tr -d '\n' | head -c 172000 | base64 -d > part
for i in $(seq 16); do cat part part part part part part part part; done > noise
for i in 1 2 3 4 5 6 7 8; do base64 noise | wc -c; done
