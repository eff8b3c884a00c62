# shellcheck shell=bash disable=SC2154
# Prepare and validate the corpus
prepare_corpus "$corpus" "$corpus_dir" data/corpus
