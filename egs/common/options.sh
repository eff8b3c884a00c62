# shellcheck shell=bash
# Option parsing. A recipe sets a variable for each option, and lists their names in `options`,
# or in `switches` if they take no value. Each --config joins `layers`.

die() {
  echo "run.sh: $*" >&2
  exit 1
}

contains() { # WORD, then the list
  local word=$1 item
  shift
  for item; do [[ $item != "$word" ]] || return 0; done
  return 1
}

# shellcheck disable=SC2154
parse_options() {
  local flag name value
  while (($#)); do
    flag=${1%%=*}
    name=${flag#--}
    name=${name//-/_}
    if [[ $1 == -h || $1 == --help ]]; then
      print_help
      exit 0
    elif [[ $1 == --* ]] && contains "$name" "${switches[@]}"; then
      [[ $1 == "$flag" ]] || die "$flag takes no value"
      value=true
    elif [[ $1 == --* ]] && contains "$name" "${options[@]}"; then
      if [[ $1 == *=* ]]; then value=${1#*=}; else value=${2:-} && shift; fi
      [[ -n $value && $value != --* ]] || die "$flag needs a value"
    else
      die "unknown option '$1'; see --help"
    fi
    if [[ $name == config ]]; then
      make_absolute value
      layers+=(--config "$value")
    else
      printf -v "$name" %s "$value"
    fi
    shift
  done
}

require_numbers() { # names of variables, which are unset or hold a count
  local name
  for name; do
    [[ -n ${!name} ]] || continue
    [[ ${!name} =~ ^[0-9]{1,9}$ ]] || die "--${name//_/-} takes a whole number, not '${!name}'"
    printf -v "$name" %d "$((10#${!name}))"
  done
}

make_absolute() { # names of variables that hold paths; the stages run in the work directory
  local name path
  for name; do
    path=${!name}
    [[ $path != \~/* ]] || path=$HOME/${path:2}
    [[ -z $path || $path == /* ]] || path=$PWD/$path
    printf -v "$name" %s "$path"
  done
}

lower_case() {
  printf %s "$1" | tr '[:upper:]' '[:lower:]'
}
