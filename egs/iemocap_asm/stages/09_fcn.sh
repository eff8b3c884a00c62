# shellcheck shell=bash disable=SC2154
# Train the attention FCN
# systems: fcn
# features: spectrogram
train_system fcn JOB
