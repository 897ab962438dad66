# Looks for a word in text of several alphabets.
awk 'BEGIN {
    n = split("et le de la à où été déjà cœur forêt hôtel über Straße größer и на что город время письмо και νερό θάλασσα 東京 手紙 window", word)
    for (i = 1; i <= 2500; i++) {
        line = ""
        for (j = i * 7 % 17; j > 0; j--) {
            seed = (seed * 75 + 74) % 65537
            line = line word[1 + int(n * (seed / 65537) ^ 2)] (j > 1 ? " " : ".")
        }
        print line
    }
}' > part
for i in $(seq 16); do cat part part part part part part part part; done > mixed
for i in 1 2 3 4 5; do grep -w la mixed | wc -l; done
