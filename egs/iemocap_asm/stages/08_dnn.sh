# shellcheck shell=bash disable=SC2154
# Train the DNN, and predict each fold's test speakers
# systems: asm
# features: mfcc
needs_each_fold 7 exp/asm/JOB/lsa
each_asm_run train_dnn
