# Edits some lines of a table, with a block.
awk 'BEGIN {
    split("open paid shipped returned", state)
    for (i = 1; i <= 2500; i++)
        printf "%d,client%d@shop%d.example,2023-%02d-%02d,%.2f,%s\n",
            i * 7727 % 99991, i * 37 % 1009, i % 7, 1 + i % 12, 1 + i * 5 % 28, i * 919 % 50021 / 100, state[1 + i * i % 7 % 4]
}' > part
for i in $(seq 16); do cat part part part part part part part part; done > orders
for i in 1 2 3; do sed '/,returned$/ { s/@/ at /; s/-/./g; }' orders | wc -c; done
