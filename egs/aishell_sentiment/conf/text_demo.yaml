# A tiny ERNIE with random weights, so that the demo needs no download.
ernie:
  encoder: generated
  encoder_learning_rate: 0.002
  learning_rate: 0.005
  lstm_width: 16
  epochs: 8
baselines:
  epochs: 4
