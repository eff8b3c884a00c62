# A small network, so that the demo takes seconds.
asr:
  maps: 12
  gru_width: 48
asr_training:
  epochs: 16
  learning_rate: 0.01
