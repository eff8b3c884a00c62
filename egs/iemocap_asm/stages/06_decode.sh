# shellcheck shell=bash disable=SC2154
# Decode every utterance into units
# systems: asm
needs_each_fold 5 exp/asm/JOB/units
needs 3 data/mfcc
launch --mem 2G JOB=1:"$(folds)" exp/log/decode_units.JOB.log \
  sertk decode-units data/mfcc exp/asm/JOB/units exp/asm/JOB/decode
