# shellcheck shell=bash
_complete_@PROGRAM@() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _complete_@PROGRAM@ @PROGRAM@
