# Dumps binary data.
seq 60000 | gzip > part
for i in $(seq 8); do cat part part part part part part part part; done > noise
for i in 1 2; do xxd noise | wc -c; done
