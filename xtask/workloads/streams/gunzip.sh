# Expands compressed prose.
awk 'BEGIN {
    n = split("the of and a to in was it that for on with as at by from River harbour morning letters walking between against Margaret northern quietly remembered lighthouse unanswered", word)
    for (i = 1; i <= 2500; i++) {
        line = ""
        for (j = i * 7 % 17; j > 0; j--) {
            seed = (seed * 75 + 74) % 65537
            line = line word[1 + int(n * (seed / 65537) ^ 2)] (j > 1 ? " " : ".")
        }
        print line
    }
}' > part
gzip part
for i in $(seq 32); do cat part.gz part.gz part.gz part.gz part.gz part.gz part.gz part.gz; done > prose.gz
for i in 1 2; do gunzip < prose.gz | wc -c; done
