# shellcheck shell=bash disable=SC2154
# Dump the MFCC at each speed, and measure their mean and deviation
# systems: asr
needs 1 data/speech data/splits
dump_features data/speech data/asr_mfcc --perturb
launch --mem 2G exp/log/compute_cmvn.log sertk compute-cmvn data/asr_mfcc data/splits data/cmvn
