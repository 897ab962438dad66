# A suite of tests under shUnit2.
compare() {
  round=0
  while [ $round -lt 4 ]; do
    assertEquals 'sums' $((round + 1)) $((1 + round))
    assertNotEquals 'names' "a$round" "b$round"
    assertNotNull 'present' "$round"
    round=$((round + 1))
  done
}
suite() {
  for name in 1 2 3 4 5 6 7 8 9 10; do
    eval "test$name() { compare; }"
    suite_addTest "test$name"
  done
}
SHUNIT_COLOR=none SHUNIT_PARENT=/dev/null
. /usr/share/shunit2/shunit2
