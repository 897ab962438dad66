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

# The sandbox takes machine code from here only if no one else can write to it.
programs=$prefix/share/tellin/programs
rm -rf -- "$programs.new" "$programs.old"
cp -RP -- "$from/tellin-programs" "$programs.new"
chmod -R go=rX "$programs.new"
[ ! -e "$programs" ] || mv -- "$programs" "$programs.old"
mv -- "$programs.new" "$programs"
rm -rf -- "$programs.old"

echo "Installed tellin in $prefix/bin."
case :${PATH-}: in
    *":$prefix/bin:"*) ;;
    *) echo "That folder is not on your PATH yet." ;;
esac
