"""The paper's baseline, an attention FCN on the spectrogram."""
