# shellcheck shell=bash disable=SC2154
# Fuse systems, with weights from validation speakers
# systems: fusion best
for system in fusion best; do
  ! wants $system || train_system $system JOB
done
