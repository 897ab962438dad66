mkdir many; for ((n = 0; n < $1 / 2; n++)); do : > many/$n; done; set -- many/*; echo $#; ls many | wc -l; rm -r many
