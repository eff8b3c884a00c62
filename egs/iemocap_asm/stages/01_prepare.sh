# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Checks every recording, and writes lhotse manifests with each utterance's speaker and label.
begin_stage

prepare() { # READER DIR OUTPUT LOG [OPTION...]; with no DIR, the corpus is fetched
  [[ -n $2 ]] || sertk fetch-corpus --config exp/config.yaml ${download:+--download} $1 downloads/$1
  # --quote keeps your paths from the job's shell. A wav.scp's relative paths start in --base-dir.
  $cmd --mem 4G --threaded --quote --echo exp/log/$4.log \
    sertk prepare-corpus --config exp/config.yaml "${@:5}" --base-dir "$caller_dir" \
    $1 "${2:-downloads/$1}" $3
}

if ((${#pooled[@]} == 0)); then
  prepare $corpus "$corpus_dir" data/corpus prepare_corpus
  return
fi

# Several corpora are each prepared whole. The merge then maps and chooses their labels, and gives
# one name to a speaker who is in two of them.
# Settings: corpus.label_map, corpus.labels, corpus.match_voices.
for index in "${!pooled[@]}"; do
  prepare ${readers[index]} "${corpus_dirs[index]:-}" data/corpora/${pooled[index]} \
    prepare_${pooled[index]} --set 'corpus.label_map={}' --set 'corpus.labels=[]'
done
$cmd --mem 4G --threaded --echo exp/log/merge_corpora.log \
  sertk merge-corpora --config exp/config.yaml "${pooled[@]/#/data/corpora/}" data/corpus
