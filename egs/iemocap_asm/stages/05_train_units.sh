# shellcheck shell=bash disable=SC2154
# Train the units until their sequences settle
# systems: asm
needs_each_fold 4 exp/asm/JOB/init
needs 3 data/mfcc
each_asm_run train_units
