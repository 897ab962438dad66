#!/bin/sh
# Installs tellin from the folder that this script is in. Usage: ./install.sh [PREFIX], by default ~/.local.
set -eu

from=$(dirname -- "$0")
prefix=${1:-${HOME:?is not set, so name a prefix}/.local}

# By renaming, so that a running tellin is not disturbed.
put() {
    mkdir -p -- "$prefix/$2"
    cp -- "$from/$1" "$prefix/$2/.$1.new"
    chmod "$3" "$prefix/$2/.$1.new"
    mv -f -- "$prefix/$2/.$1.new" "$prefix/$2/$1"
}

put tellin bin 755
put tellin-sandbox bin 755
put tellin.wasm share/tellin 644
put tellin.apparmor share/tellin 644
put tellin.1 share/man/man1 644

echo "Installed tellin in $prefix/bin."
case :${PATH-}: in
    *":$prefix/bin:"*) ;;
    *) echo "That folder is not on your PATH yet." ;;
esac
