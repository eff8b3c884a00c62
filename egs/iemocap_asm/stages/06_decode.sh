# shellcheck shell=bash disable=SC2154
# Decode every utterance into units
# systems: asm
needs_each_fold 5 exp/asm/JOB/units
needs 3 data/mfcc
each_asm_run decode_units
