#compdef @PROGRAM@
local -a offers
offers=(${(f)"$($words[1] --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if ((#offers)); then
  offers=("${(@)${(@)offers%$'\t'}/$'\t'/:}")
  _describe @PROGRAM@ offers
else
  _files
fi
