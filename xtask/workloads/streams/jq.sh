# Selects and reshapes JSON lines.
awk 'BEGIN {
    for (i = 1; i <= 1250; i++)
        printf "{\"id\":%d,\"kind\":\"k%d\",\"tags\":[\"a%d\",\"b\"],\"took\":%d.5,\"by\":{\"name\":\"worker %d\",\"ok\":%s}}\n",
            i, i % 11, i % 5, i * 61 % 907, i % 89, i % 3 ? "true" : "false"
}' > part
for i in $(seq 8); do cat part part part part part part part part; done > events
jq -c 'select(.took > 300) | {id, name: .by.name}' events | wc -c
