# shellcheck shell=bash disable=SC2154
# Dump the features: MFCC, spectrograms, pitch, and the encoders' output
needs 1 data/corpus
copies=(--perturb-if-small data/corpus)
! wants_features mfcc || dump_features data/corpus data/mfcc
! wants_features spectrogram || dump_features data/corpus data/spectrogram --kind spectrogram
! wants_features prosody || dump_features data/corpus data/prosody --kind prosody "${copies[@]}"
for system in encoder large_encoder; do
  wants $system || continue
  sertk prepare-encoder --config exp/config.yaml $system data/pretrained/$system
  dump_features data/corpus data/$system --kind encoder --encoder data/pretrained/$system "${copies[@]}"
done
