# shellcheck shell=bash disable=SC2154
# Train CNN-BiGRU-CTC
# systems: asr
needs 2 data/asr_mfcc data/cmvn
needs 3 data/tokens
launch_training "${network_job[@]}" exp/log/train_asr.log \
  sertk train-asr --config exp/config.yaml data/{asr_mfcc,splits,cmvn,tokens} exp/asr/model
