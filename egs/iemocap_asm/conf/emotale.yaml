# Train on the listeners' arousal, valence and dominance too.
corpus:
  ratings: true
