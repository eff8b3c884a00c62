# shellcheck shell=bash disable=SC2154
# Deal the speakers into folds
needs 1 data/corpus
sertk make-folds --config exp/config.yaml data/corpus data/folds
