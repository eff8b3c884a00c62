# shellcheck shell=bash disable=SC2154
# Initialise the units from a GMM-HMM per emotion
# systems: asm
needs 2 data/folds
needs 3 data/mfcc
launch --mem 4G JOB=1:"$(folds)" exp/log/init_units.JOB.log \
  sertk init-units --config exp/config.yaml data/mfcc data/folds/JOB.tsv exp/asm/JOB/init
