"""One module per system: fit, save, load, give probabilities."""
