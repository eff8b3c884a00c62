# shellcheck shell=bash disable=SC2154
# Dump the MFCC
# systems: asm
needs 1 data/corpus
dump_features data/corpus data/mfcc
