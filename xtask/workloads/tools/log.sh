seq 400000 | awk '{ print "host" $1 % 97, "GET /page/" $1 * 7 % 5003, 200 + $1 % 3 * 100, $1 % 1500 }' > log
grep -c ' 400 ' log
sed -n 's|.*/page/\([0-9]*\) 300.*|\1|p' log | sort -n | uniq -c | sort -rn | head -n 1 | cut -c1-7
cut -d ' ' -f 1,5 log | awk '{ sum[$1] += $2 } END { print sum["host5"] }'
tr a-z A-Z < log | wc
rm log
