# Dumps binary data.
seq 60000 | tr -d '\n' | head -c 172000 | base64 -d > part
for i in $(seq 8); do cat part part part part part part part part; done > noise
for i in 1 2; do xxd noise | wc -c; done
