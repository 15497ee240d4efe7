function __complete_@PROGRAM@
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l offers ($words[1] --complete $words[2..] "$typed" 2>/dev/null)
    string join \n -- $offers
    set -q offers[1]; or __fish_complete_path "$typed"
end
complete --command @PROGRAM@ --no-files --arguments '(__complete_@PROGRAM@)'
