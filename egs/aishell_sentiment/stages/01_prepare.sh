# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Checks every recording, and writes the transcripts that train, validate and test.
begin_stage $asr_systems || return 0

if [[ -z $corpus_dir ]]; then
  corpus_dir=downloads/$corpus
  sertk fetch-corpus --config exp/config.yaml ${download:+--download} $corpus $corpus_dir
fi

# --quote keeps your paths from the job's shell. A wav.scp's relative paths start in --base-dir.
$cmd --mem 4G --threaded --quote --echo exp/log/prepare_speech.log \
  sertk prepare-corpus --config exp/config.yaml --base-dir "$caller_dir" \
  $corpus "$corpus_dir" data/speech

sertk split-speech data/speech data/splits
