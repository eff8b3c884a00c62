# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Trains with the CTC loss. A killed run resumes.
begin_stage $asr_systems || return 0

# Three blocks of convolution, batch norm and max pooling, a BiGRU of 768, and a linear layer.
# SpecAugment is not in the paper. conf/ablations.yaml has the paper's variants.
# Settings: asr for the network, such as asr.gru_width; asr_training for its schedule.
if wants asr; then
  $cmd --mem 8G --gpu 1 --threaded exp/log/train_asr.log \
    sertk train-asr --config exp/config.yaml \
    data/asr_mfcc data/splits data/cmvn data/tokens exp/asr/model
fi

# Not in the paper: the same network with no convolutions, on the pretrained encoder's states.
# Settings: asr_head, asr_head_training.
if wants asr_encoder; then
  $cmd --mem 8G --gpu 1 --threaded exp/log/train_asr_encoder.log \
    sertk train-asr --config exp/config.yaml --encoder data/pretrained/asr_encoder \
    data/asr_states data/splits data/states_cmvn data/tokens exp/asr_encoder/model
fi
