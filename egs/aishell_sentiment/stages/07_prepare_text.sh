# shellcheck shell=bash disable=SC2154
# Prepare the labelled text
# systems: rnn bilstm word2vec_bilstm ernie ernie_bilstm
sertk prepare-text --config exp/config.yaml ${text_corpus_dir:+--corpus-dir "$text_corpus_dir"} \
  "$text_corpus" data/text
