# shellcheck shell=bash disable=SC2154
# Decode the validation and test speech
# systems: asr
needs 4 exp/asr/model
launch --gpu 1 --mem 8G exp/log/decode_asr.log \
  sertk decode-asr --config exp/config.yaml --lm data/lm \
  exp/asr/model data/asr_mfcc data/splits exp/asr/decode
