mfcc:
  sample_rate: 8000
# The shortest clips have too few frames for letters.
tokens:
  kind: word
