# shellcheck shell=bash disable=SC2154
# Turn unit sequences into vectors by LSA
# systems: asm
needs_each_fold 6 exp/asm/JOB/decode
launch --mem 2G JOB=1:"$(folds)" exp/log/train_lsa.JOB.log \
  sertk train-lsa --config exp/config.yaml exp/asm/JOB/decode data/folds/JOB.tsv exp/asm/JOB/lsa
