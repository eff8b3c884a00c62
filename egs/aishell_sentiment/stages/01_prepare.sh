# shellcheck shell=bash disable=SC2154
# Prepare and validate the speech, and split it
# systems: asr
prepare_corpus "$corpus" "$corpus_dir" data/speech
sertk split-speech data/speech data/splits
