# shellcheck shell=bash disable=SC2154
# Turn unit sequences into vectors by LSA
# systems: asm
needs_each_fold 6 exp/asm/JOB/decode
each_asm_run train_lsa
