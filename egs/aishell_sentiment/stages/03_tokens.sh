# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# The recogniser's output units: characters for Chinese, as in the paper. Settings: tokens.
begin_stage $asr_systems || return 0

sertk train-tokens --config exp/config.yaml data/splits data/tokens

# The paper decodes with no language model, and data/lm then stays empty.
# Settings: decoding.lm_order for an n-gram model of the transcripts, or decoding.arpa for yours.
sertk train-lm --config exp/config.yaml --tokens data/tokens data/splits data/lm
