# The system of Guo et al. (2021) and nothing more, on any device. docs/differences.md lists what
# the paper leaves open.
mfcc:
  frame_length_ms: 25
  frame_shift_ms: 10
  cepstra: 13
  deltas: 2
  subtract_mean: false
asr:
  blocks: 3
  maps: 64
  gru_layers: 1
  gru_width: 768
  dropout: 0
asr_training:
  weight_decay: 0
  speeds: []
  time_mask_share: 0
  feature_mask_share: 0
decoding:
  method: greedy
  lm_order: 0
text:
  max_tokens: 512
  batch_size: 32
  training_error_rate: 0
# All twelve layers and the BiLSTM learn at one constant rate, by plain Adam.
ernie:
  tuned_layers: 12
  epochs: 10
  encoder_learning_rate: 0.00002
  learning_rate: 0.00002
  weight_decay: 0
  anneal: false
  lstm_layers: 4
  residual_links: false
  pooling: last
  correct_sound_alikes: false
  noisy_copies: 5 # unused, but if unset, it would come from conf/cpu.yaml
cascade:
  clips_per_class: 800
