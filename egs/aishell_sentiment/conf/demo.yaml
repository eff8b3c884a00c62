# A small network, so that the demo takes seconds.
asr:
  maps: 12
  gru_width: 48
  blocks: 2
  dropout: 0.05
asr_training:
  epochs: 16
  learning_rate: 0.01
  time_mask_share: 0
  feature_mask_share: 0
# A tiny Whisper with random weights, so that the demo needs no download.
asr_encoder:
  name: generated
asr_head:
  gru_width: 48
  dropout: 0
asr_head_training:
  epochs: 10
  learning_rate: 0.01
  batch_seconds: 10
