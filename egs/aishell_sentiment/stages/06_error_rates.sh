# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Counts errors by word, or for Chinese by character, as the paper's "WER" does.
begin_stage $asr_systems || return 0

for system in $asr_systems; do
  wants $system || continue
  echo "$system:"
  sertk score-asr --corpus data/speech data/splits exp/$system/decode exp/$system
done
