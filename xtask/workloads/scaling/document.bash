{ echo "wc -l <<E"; printf "line %s of \$HOME\n" $(seq $(($1 * 5))); echo E; } > document; . ./document; rm document
