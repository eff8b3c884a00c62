# shellcheck shell=bash disable=SC2154
# Train asm_plus
# systems: asm_plus
# features: prosody
train_system asm_plus JOB
