# shellcheck shell=bash disable=SC2154
# Learn the tokens and, if one is asked for, the language model
# systems: asr
needs 1 data/splits
sertk train-tokens --config exp/config.yaml data/splits data/tokens
sertk train-lm --config exp/config.yaml data/splits data/lm
