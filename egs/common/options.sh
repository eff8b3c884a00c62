# shellcheck shell=bash
# Option parsing. A recipe sets a variable for each option, and lists their names in `options`,
# or in `switches` if they take no value. Each --config and --set joins `settings`.

die() {
  echo "run.sh: $*" >&2
  exit 1
}

contains() { # WORD, then a list of words
  [[ " ${*:2} " == *" $1 "* ]]
}

# shellcheck disable=SC2154
parse_options() {
  local flag name value given=''
  while (($#)); do
    flag=${1%%=*}
    name=${flag#--}
    name=${name//-/_}
    if [[ $1 == -h || $1 == --help ]]; then
      print_help
      exit 0
    elif [[ $1 == --* ]] && contains "$name" "$switches"; then
      [[ $1 == "$flag" ]] || die "$flag takes no value"
      value=true
    elif [[ $1 == --* ]] && contains "$name" "$options"; then
      if [[ $1 == *=* ]]; then value=${1#*=}; else value=${2:-} && shift; fi
      [[ -n $value && $value != --* ]] || die "$flag needs a value"
    else
      die "unknown option '$1'; see --help"
    fi
    case $name in
      config | *_dir | eval_text) value=$(absolute "$value") ;;
      *corpus | systems) value=$(printf %s "$value" | tr '[:upper:]' '[:lower:]') ;;
    esac
    # As in Kaldi, the last value of an option counts. But data must not be dropped in silence.
    if [[ $name == *_corpus_dir || $name == eval_text ]] && contains "$name" "$given"; then
      [[ ${!name} == "$value" ]] || die "$flag is given twice, and a run takes one"
    fi
    case $name in
      config | set) settings+=("--$name" "$value") ;;
      corpus_dir) corpus_dir=$value corpus_dirs+=("$value") ;;
      *) printf -v "$name" %s "$value" ;;
    esac
    given+=" $name"
    shift
  done
  for value in ${corpus_dirs[@]+"${corpus_dirs[@]}"}; do
    [[ $value == "$corpus_dir" || $corpus == *,* ]] ||
      die "--corpus-dir is given twice, and a run takes one for each corpus"
  done
}

require_numbers() { # names of variables, which are empty or hold a count
  local name
  for name; do
    [[ -n ${!name} ]] || continue
    [[ ${!name} =~ ^[0-9]{1,9}$ ]] || die "--${name//_/-} takes a whole number, not '${!name}'"
    printf -v "$name" %d "$((10#${!name}))"
  done
}

absolute() { # PATH; the stages run in the work directory
  case $1 in
    /*) printf %s "$1" ;;
    \~/*) printf %s "$HOME/${1:2}" ;;
    *) printf %s "$PWD/$1" ;;
  esac
}
