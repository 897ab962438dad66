for ((n = 0; n < $1 * 20; n++)); do text+="word $n "; copy="$copy$n,"; done; echo ${#text} ${#copy}
