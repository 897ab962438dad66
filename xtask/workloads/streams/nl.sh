# Numbers the lines of source code.
awk 'BEGIN {
    for (i = 1; i <= 800; i++) {
        printf "static int step_%d(struct node *item, int depth)\n{\n\tint total = %d;  \n\n", i, i * 13 % 101
        printf "\tif (depth > %d)\n\t\treturn item->count; /* %s */\n", i % 9, i % 6 ? "leaf" : "TODO: check"
        printf "\treturn total + step_%d(item->next, depth + 1);\n}\n\n", i - 1
    }
}' > part
for i in $(seq 16); do cat part part part part part part part part; done > code
for i in 1 2; do nl code | wc -c; done
