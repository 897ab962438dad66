printf "v%s=value; [ -n \"\$v1\" ]\n" $(seq $(($1 * 2))) > long; . ./long; rm long
