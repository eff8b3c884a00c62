# shellcheck shell=bash disable=SC2154
# Test the cascade, from speech to sentiment
# systems: cascade
[[ -n $eval_corpus_dir || $eval_corpus == demo ]] || die "the cascade needs --eval-corpus-dir"
prepare_corpus "$eval_corpus" "$eval_corpus_dir" data/eval
sertk sample-clips --config exp/config.yaml data/eval data/eval_sample

if [[ -n $eval_text ]]; then
  sertk attach-words --encoding "${encoding:-utf-8}" data/eval_sample "$eval_text" exp/cascade/text
else
  [[ -n $asr ]] || needs 4 exp/asr/model
  sertk shard-clips data/eval_sample/clips.json data/eval_shards
  transcribe_shards data/eval_shards exp/cascade/words transcribe_clips \
    sertk transcribe-clips --config exp/config.yaml --lm data/lm \
    exp/asr/model data/eval_shards/JOB.json
  sertk attach-words data/eval_sample exp/cascade/words/text exp/cascade/text
fi

for system in "${cascade_systems[@]}"; do
  needs 8 "exp/$system/model"
  test_on_text "$system" exp/cascade/text "exp/cascade/$system"
done
# The paper's own system stands for the cascade.
sertk merge-predictions exp/cascade/text exp/cascade/{ernie_bilstm/test/,}predictions.tsv
sertk score-predictions exp/cascade/text exp/cascade/{predictions.tsv,metrics.json} >/dev/null
