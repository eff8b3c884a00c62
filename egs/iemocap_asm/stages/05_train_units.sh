# shellcheck shell=bash disable=SC2154
# Train the units until their sequences settle
# systems: asm
needs_each_fold 4 exp/asm/JOB/init
needs 3 data/mfcc
launch --mem 4G JOB=1:"$(folds)" exp/log/train_units.JOB.log \
  sertk train-units --config exp/config.yaml data/mfcc exp/asm/JOB/init exp/asm/JOB/units
