moves=0
move() {
  local disks="$1" from="$2" to="$3" spare="$4"
  [ "$disks" -eq 0 ] && return 0
  move $((disks - 1)) "$from" "$spare" "$to"
  moves=$((moves + 1))
  move $((disks - 1)) "$spare" "$to" "$from"
}
move 16 left right middle
echo "$moves"
