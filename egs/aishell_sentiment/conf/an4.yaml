# Chosen on the validation speakers. It suits whole sentences, and not segments of one word.
mfcc:
  subtract_mean: true
