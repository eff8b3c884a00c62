# shellcheck shell=bash disable=SC2154
# Initialise the units from a GMM-HMM per emotion
# systems: asm
needs 2 data/folds
needs 3 data/mfcc
each_asm_run init_units
