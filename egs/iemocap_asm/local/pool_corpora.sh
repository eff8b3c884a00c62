# shellcheck shell=bash disable=SC2034,SC2154
# Reads --corpus A,B with a --corpus-dir for each, into the arrays `readers` and `pooled`.
IFS=', ' read -ra readers <<<"$corpus"
((${#corpus_dirs[@]} == 0 || ${#corpus_dirs[@]} == ${#readers[@]})) ||
  die "--corpus $corpus needs a --corpus-dir for each, in that order"

for index in "${!readers[@]}"; do
  name=${readers[index]} directory=${corpus_dirs[index]:-}
  # Your own corpora go by their folders' names.
  if [[ -n $directory ]] && contains "$name" folder kaldi lhotse; then
    name=$(printf %s "$(basename "$directory")" | LC_ALL=C tr -cs 'A-Za-z0-9' _ | tr '[:upper:]' '[:lower:]')
  fi
  ! contains "$name" ${pooled[@]+"${pooled[@]}"} || name+=_$((index + 1))
  pooled+=("$name")
  use_corpus 1 "data/corpora/$name" "${readers[index]}" "$directory"
done

corpus=$(IFS=_ && echo "${pooled[*]}")
use_corpus 1 data/corpus "$corpus" ''
