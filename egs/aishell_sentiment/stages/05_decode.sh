# shellcheck shell=bash disable=SC2154
# Decode the validation and test speech
# systems: asr
needs 4 exp/asr/model
sertk shard-speech data/asr_mfcc data/splits data/decode_shards
transcribe_shards data/decode_shards exp/asr/decode decode_asr \
  sertk decode-asr --config exp/config.yaml --lm data/lm --shard data/decode_shards/JOB.json \
  exp/asr/model data/asr_mfcc data/splits
