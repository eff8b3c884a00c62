folds:
  count: 3
# Tiny encoders with random weights, so that the demo needs no download.
encoder:
  name: generated
large_encoder:
  name: generated
  layers: 3
