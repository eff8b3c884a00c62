# A tiny ERNIE with random weights, so that the demo needs no download.
ernie:
  encoder: generated
  encoder_learning_rate: 0.002
  learning_rate: 0.005
  lstm_width: 16
  epochs: 8
  correct_sound_alikes: true
baselines:
  epochs: 4
# This and the corrector are off by default. The demo runs them too.
text:
  training_error_rate: 0.2
