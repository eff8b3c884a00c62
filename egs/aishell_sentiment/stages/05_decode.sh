# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# CTC decoding, in a job for each hour of speech: on k2's lattices if k2 is installed, and otherwise
# greedy or, with a language model, by beam search. Settings: decoding.
begin_stage $asr_systems || return 0

for system in $asr_systems; do
  wants $system || continue
  case $system in
    asr) feats=data/asr_mfcc lists=data/decode_shards ;;
    asr_encoder) feats=data/asr_states lists=data/states_decode_shards ;;
  esac
  sertk shard-speech $feats data/splits $lists
  shards=$(sertk count-shards $lists)

  $cmd --mem 8G --gpu 1 JOB=1:$shards exp/log/decode_$system.JOB.log \
    sertk decode-asr --config exp/config.yaml --lm data/lm --shard $lists/JOB.json \
    exp/$system/model $feats data/splits exp/$system/decode_shards/JOB
  sertk merge-transcripts $(seq -f exp/$system/decode_shards/%g $shards) exp/$system/decode

  # A model that brings its language model along, for `sertk transcribe` and `predict --asr`.
  [[ ! -f data/lm/lm.arpa ]] ||
    sertk attach-lm --config exp/config.yaml exp/$system/model data/lm exp/$system/model_lm
done
