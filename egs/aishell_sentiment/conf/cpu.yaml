# With no GPU, these stand in for the paper's schedule, unless you set them. The results say so.
# --config conf/cpu.yaml trains the same model on a GPU.
ernie:
  tuned_layers: 2
  epochs: 3
  encoder_learning_rate: 0.0001
  noisy_copies: 1
