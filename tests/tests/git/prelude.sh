# What the sequences of tests/git/sequences.rs run with.
mkdir "repo$number" && cd "repo$number" || exit
export GIT_AUTHOR_NAME='Ann Author' GIT_AUTHOR_EMAIL=ann@example.org GIT_COMMITTER_NAME=Cé GIT_COMMITTER_EMAIL=c@example.org
clock=1700000000 root=$PWD

# Runs a command a minute after the last.
step() {
    export GIT_AUTHOR_DATE="$((clock += 60)) +0130" GIT_COMMITTER_DATE="$clock -0500"
    (eval "$1") 2> ../errors
    echo "[status $?]"
    [[ $(< ../errors) == *'is not supported'* ]] && echo "[refused] $(< ../errors)"
    echo '=end of step='
}

# The index, HEAD and the work tree.
state() {
    cd "$root" && git ls-files -s && git status -sb -uall --ignored
    git rev-parse -q --verify HEAD
    find . -name .git -prune -o -type l -printf '%p -> %l\n' -o -printf '%p %m\n' -type f -exec cksum {} + | sort
}

# Writes a file of code: $2 names it, and $3 counts its functions.
put() {
    mkdir -p "$(dirname "$1")"
    for ((n = 1; n <= $3; n++)); do printf 'def %s%d():\n    if x:\n        return %d\n    pass\n\n' "$2" "$n" "$((n % 3))"; done > "$1"
}

edit() { [[ -f $2 && ! -L $2 ]] && sed -i "$1" "$2"; }

git init -q -b main
put a a 6; put b.txt b 3; put d/a c 5; put d/e/f.py e 8; put 'sp ace' s 1
printf '*.log\nbuild/\n!keep.log\n' > .gitignore
