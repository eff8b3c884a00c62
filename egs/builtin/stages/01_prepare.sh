# shellcheck shell=bash disable=SC2154
# Prepare and validate both corpora
prepare_corpus "$corpus" "$corpus_dir" data/first
download=true prepare_corpus "$second_corpus" "$second_corpus_dir" data/second
