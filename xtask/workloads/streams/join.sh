# Joins two sorted tables.
seq 1000000 1 1999999 > all
seq 1000000 3 1999999 > some
for i in 1 2; do join -a 1 all some | wc -c; done
