# shellcheck shell=bash disable=SC2154
# Dump the encoder's output for each clip and its degraded copies
needs 1 data/first data/second
sertk prepare-encoder --config exp/config.yaml portable data/encoder
# The smaller corpus gets more copies, so that its language counts too.
dump_features data/first data/first_feats --kind portable --encoder data/encoder --degrade 2
dump_features data/second data/second_feats --kind portable --encoder data/encoder --degrade 9
