# shellcheck shell=bash disable=SC2154
# Count the recogniser's errors
# systems: asr
needs 5 exp/asr/decode
sertk score-asr data/splits exp/asr/decode exp/asr
