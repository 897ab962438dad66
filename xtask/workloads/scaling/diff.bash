seq $(($1 * 10)) > old; sed "0~50s/$/x/" old > new; diff old new | wc -l; rm old new
