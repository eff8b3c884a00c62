#!/usr/bin/env bash
# Speech to words by CNN-BiGRU-CTC, and words to sentiment by ERNIE-BiLSTM (Guo et al. 2021).
set -euo pipefail
recipe=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=egs/common/recipe.sh
. "$recipe/../common/recipe.sh"

corpus=aishell
text_corpus='' text_corpus_dir='' eval_corpus='' eval_corpus_dir='' encoder='' asr='' eval_text=''
options+=(text_corpus text_corpus_dir eval_corpus eval_corpus_dir encoder asr eval_text)
text_systems=(rnn bilstm word2vec_bilstm ernie ernie_bilstm)
cascade_systems=(word2vec_bilstm ernie_bilstm)
known_systems=(asr "${text_systems[@]}" cascade)
recipe_help="Trains a recogniser and text classifiers, and tests them alone and in cascade.
Speech corpora: aishell, fsdd, folder, kaldi, lhotse, demo.

Example: run.sh --corpus-dir data_aishell --text-corpus-dir nlpcc2014 --eval-corpus-dir casia"
more_help="
  --text-corpus NAME  nlpcc (the default), table or demo; in --text-corpus-dir DIR
  --eval-corpus NAME  the cascade's test: casia (the default), folder, kaldi, lhotse or demo;
                      in --eval-corpus-dir DIR
  --encoder ID_OR_DIR the text encoder (default: nghuyong/ernie-1.0-base-zh)
  --asr ID_OR_DIR     the cascade's words come from this Whisper or model, not from exp/asr
  --eval-text FILE    or from this Kaldi text file"

choose_corpora() {
  if [[ $(lower_case "$corpus") == demo ]]; then
    [[ -n $text_corpus_dir ]] || : "${text_corpus:=demo}"
    [[ -n $eval_corpus_dir ]] || : "${eval_corpus:=demo}"
  fi
  text_corpus=$(lower_case "${text_corpus:-nlpcc}")
  eval_corpus=$(lower_case "${eval_corpus:-casia}")
  [[ $text_corpus =~ ^[a-z0-9_]+$ ]] || die "--text-corpus takes a name, such as table"
  [[ -z $asr || -z $eval_text ]] || die "give --asr or --eval-text, not both"
  make_absolute text_corpus_dir eval_corpus_dir eval_text
  local path
  for path in "$text_corpus_dir" "$eval_corpus_dir" "$eval_text"; do
    [[ -z $path || -e $path ]] || die "$path: no such file or directory"
  done
  more_conf=("text_$text_corpus")
  [[ -z $encoder ]] || layers+=(--set "ernie.encoder=$encoder")
  [[ -z $asr ]] || layers+=(--set "cascade.recogniser=$asr")
}

choose_systems() {
  local system
  if [[ -z $systems ]]; then
    [[ -z $corpus_dir && $download == false && $corpus == aishell ]] || systems=asr
    if [[ -n $text_corpus_dir || $text_corpus == demo ]]; then
      for system in "${text_systems[@]}"; do systems+=,$system; done
    fi
    [[ -z $eval_corpus_dir && $eval_corpus != demo ]] || systems+=,cascade
  fi
  systems=$(lower_case "${systems#,}")
  if [[ ${systems:=asr} == *cascade* ]]; then
    for system in "${cascade_systems[@]}"; do systems+=,$system; done
    [[ -n $asr || -n $eval_text ]] || systems+=,asr
  fi
  [[ $systems == *asr* ]] || : "${work_dir:=work/$text_corpus}"
}

transcribe_shards() { # SHARDS OUTPUT LOG_NAME, then a shard's command without its output
  local count
  count=$(count_numbered "$1/JOB.json")
  launch --gpu 1 --mem 8G JOB=1:"$count" "exp/log/$3.JOB.log" "${@:4}" "${2}_shards/JOB"
  expand "${2}_shards/JOB" "$count"
  sertk merge-transcripts "${expanded[@]}" "$2"
}

test_on_text() { # SYSTEM TEXT OUTPUT
  local name=${3#exp/}
  launch "${network_job[@]}" "exp/log/predict_${name//\//_}.log" \
    sertk predict-text --cache exp/cache "exp/$1/model" "$2" "$3/test"
  sertk merge-predictions "$2" "$3"/{test/,}predictions.tsv
  sertk score-predictions "$2" "$3"/{predictions.tsv,metrics.json} >"$3/scores.txt"
}

parse_options "$@"
choose_corpora
choose_systems
begin_run
run_stages
