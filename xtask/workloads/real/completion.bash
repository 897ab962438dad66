# bash-completion: loading it, and splitting command lines as it does for each Tab.
for ((load = 0; load < 10; load++)); do
  BASH_COMPLETION_COMPAT_DIR=/nowhere BASH_COMPLETION_USER_FILE=/dev/null . /usr/share/bash-completion/bash_completion
done
COMP_WORDBREAKS=$' \t\n"\'><=;|&(:'
for ((tab = 0; tab < 400; tab++)); do
  COMP_WORDS=(rsync -av --exclude = "build$tab" src/ host : /srv/site --port = "$tab")
  COMP_LINE="rsync -av --exclude=build$tab src/ host:/srv/site --port=$tab"
  COMP_CWORD=11 COMP_POINT=${#COMP_LINE}
  _get_comp_words_by_ref -n =: cur prev words cword
  _split_longopt
  echo "$cword $prev $cur ${#words[@]}"
done
