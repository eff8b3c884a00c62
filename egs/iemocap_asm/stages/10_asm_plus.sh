# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Not in the paper: units learned without labels, described by their sequence, durations, Gaussian
# statistics and prosody, beside statistics of low-level descriptors, under a ridge classifier.
# Settings: asm_plus.
begin_stage asm_plus || return 0

$cmd --mem 4G FOLD=$folds exp/log/train_asm_plus.FOLD.log \
  sertk train-system --config exp/config.yaml asm_plus \
  data/prosody data/folds/FOLD.tsv exp/asm_plus/FOLD/model
