# The files and functions that every trial finds.
set -o pipefail
umask 022
top=$PWD

printf 'pear\nApple\nfig\nfig\n\n  plum tart\napple\n' > words
printf '10 b\n9 a\n-1.5 c\n2K a\n1e2 B\n9 c\n' > numbers
printf 'id,name,age\n1,ann,30\n2,bob,\nnone\n' > table
printf 'a 1\nb 2\nb 3\nd 4\n' > left
printf 'B 5\nb 2\nc 6\nd 7\n' > right
printf '\tone\ttwo\n         three    four\n' > tabs
printf 'One two three.  Four five six seven\n  eight nine ten eleven\n  twelve.\n\n\n# so it\n# goes\n' > prose
printf 'ab\0cd\n\0ab\0\001\377long text\0' > binary
printf 'int f()\n{\n\ta;\n  b;\n\n  c;\n  d;\n  e;\n}\n' > old
printf 'int f()\n{\n        a;\n  B;\n  c;  \n  d;\n  e ;\n  g;\n}\n' > new
printf '*.txt\n' > patterns
printf 'd/c.txt\n' > names
seq 500 > big

mkdir -p tree/d/sub tree/empty
printf 'alpha\n' > tree/a
printf 'beta\nalpha beta\n' > tree/b.txt
printf 'gamma\n' > tree/d/c.txt
printf 'alpha\n' > tree/d/sub/e.log
: > tree/.hidden
chmod 640 tree/b.txt
chmod 750 tree/d/sub/e.log tree/d/sub
ln tree/d/c.txt tree/d/same
ln -s a tree/link
ln -s d tree/folder
ln -s missing tree/broken
find . -exec touch -h -d '2020-02-03 04:05:06' {} +
touch -d '2021-06-07 08:09:10' tree/b.txt new

# Names, kinds, modes, times unless they are recent, and sums of contents unless those are compressed.
listing() {
    {
        find . -mindepth 1 \( -type d -printf '%p/ %m' -o -type l -printf '%p -> %l' -o -printf '%p %y %m %n' \) \
            \( -newermt 2024-01-01 -printf '\n' -o -printf ' %TF\n' \)
        find . -type f -readable ! -name '*z' ! -name '*.bz2' ! -name '*.zst' ! -name '*.lzma' ! -name '*.zip' ! -name '*.tar' \
            -exec cksum {} +
    } 2> /dev/null | sort
}
(cd tree && listing > ../.listing)

# Enters a copy of `tree`. When the trial ends, what has changed in it is printed.
fresh() {
    cp -a "$top/tree" "$top/.copy$number" && cd "$top/.copy$number" || exit
    trap 'cd "$top/.copy$number" && listing | comm -3 --output-delimiter=+ "$top/.listing" -' EXIT
}

# Hides what depends on the user and the place.
anonymous() {
    sed -E "s#$top(/.copy$number)?#TOP#g; s/\b($(id -un)|$(id -gn))\b/NAME/g; s/\b($(id -u)|$(id -g))\b/ID/g; s/ +/ /g"
}

trial() {
    number=$1
    (${cpu_seconds:+ulimit -c 0 -St "$cpu_seconds"}; eval "$2") < /dev/null 2> "$top/.errors"
    # Whether a writer finds its reader gone is a matter of chance.
    printf '=end of trial=%s' "$(($? == 141 ? 0 : $?))"
    [[ -s $top/.errors ]] && printf '!'
    printf '=end of trial='
}
