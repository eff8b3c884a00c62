folds:
  count: 3
# Tiny encoders with random weights, so that the demo needs no download.
encoder:
  name: generated
large_encoder:
  name: generated
  layers: 3
turbo_encoder:
  name: generated
  layers: 3
  top_layers: 2
tuned_encoder:
  name: generated
  layers: 3
