# shellcheck shell=bash disable=SC2154
# Train the heads on the encoders' output and on the words
# systems: encoder large_encoder words
for system in encoder large_encoder words; do
  ! wants $system || train_system $system JOB
done
