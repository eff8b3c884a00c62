# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Dumps each recogniser's features, and measures the training part's mean and deviation for CMVN.
begin_stage $asr_systems || return 0

shards=$(sertk count-shards data/speech/shards)

# For asr: 13 cepstra with their first and second differences, 25 ms windows every 10 ms. Speed
# perturbation and CMVN are not in the paper.
# Settings: mfcc, as in conf/default.yaml; asr_training.speeds.
if wants asr; then
  $cmd --mem 2G JOB=1:$shards exp/log/dump_asr_mfcc.JOB.log \
    sertk dump-feats --config exp/config.yaml --perturb \
    data/speech/shards/JOB.json data/asr_mfcc_shards/JOB
  sertk merge-feats $(seq -f data/asr_mfcc_shards/%g $shards) data/asr_mfcc

  $cmd --mem 2G exp/log/compute_cmvn.log \
    sertk compute-cmvn data/asr_mfcc data/splits data/cmvn
fi

# For asr_encoder: the states of a frozen, pretrained encoder, which thus runs only once.
# Settings: asr_encoder; asr_head_training.speeds.
if wants asr_encoder; then
  sertk prepare-encoder --config exp/config.yaml asr_encoder data/pretrained/asr_encoder
  $cmd --mem 2G --gpu 1 JOB=1:$shards exp/log/dump_asr_states.JOB.log \
    sertk dump-feats --config exp/config.yaml --perturb \
    --kind states --encoder data/pretrained/asr_encoder \
    data/speech/shards/JOB.json data/asr_states_shards/JOB
  sertk merge-feats $(seq -f data/asr_states_shards/%g $shards) data/asr_states

  $cmd --mem 2G exp/log/compute_states_cmvn.log \
    sertk compute-cmvn data/asr_states data/splits data/states_cmvn
fi
