# The paper's 39 features: 13 cepstra with their first and second differences.
mfcc:
  frame_length_ms: 25
  frame_shift_ms: 10
  mel_bins: 23
  cepstra: 13
