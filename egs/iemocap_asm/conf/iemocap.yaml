# The paper's protocol: a session is held out, and of its two actors one validates and one tests.
# Each actor tests in turn, which makes ten folds.
folds:
  groups:
    - [Ses01F, Ses01M]
    - [Ses02F, Ses02M]
    - [Ses03F, Ses03M]
    - [Ses04F, Ses04M]
    - [Ses05F, Ses05M]
  validation: held_out_partner
