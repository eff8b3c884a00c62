# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# The whole system: emotional speech goes through the recogniser, and its words through the text
# classifiers. Settings: cascade, which says what emotions count as positive and as negative.
begin_stage cascade || return 0

if [[ -z $eval_corpus_dir ]]; then
  [[ $eval_corpus == demo ]] || die "the cascade needs --eval-corpus-dir"
  eval_corpus_dir=downloads/demo
  sertk fetch-corpus --config exp/config.yaml demo $eval_corpus_dir
fi
$cmd --mem 4G --threaded --quote --echo exp/log/prepare_eval.log \
  sertk prepare-corpus --config exp/config.yaml --base-dir "$caller_dir" \
  $eval_corpus "$eval_corpus_dir" data/eval

# As many positive as negative utterances: 800 of each in the paper.
sertk sample-clips --config exp/config.yaml data/eval data/eval_sample

sertk shard-clips data/eval_sample/clips.json data/eval_shards
shards=$(sertk count-shards data/eval_shards)

transcribe() { # LOG MODEL OUT [OPTION...]: MODEL's words for the sample go to OUT/text
  $cmd --mem 8G --gpu 1 JOB=1:$shards exp/log/$1.JOB.log \
    sertk transcribe-clips --config exp/config.yaml "${@:4}" --lm data/lm \
    $2 data/eval_shards/JOB.json $3/words_shards/JOB
  sertk merge-transcripts $(seq -f $3/words_shards/%g $shards) $3/words
  sertk attach-words data/eval_sample $3/words/text $3/text
}

short_name() { # a report names no private path: work/exp/asr/model is asr
  local name=${1%/}
  name=${name%/model}
  printf %s "${name##*/}"
}

# The cascade's words, from your file or from a recogniser. With run.sh --asr, which sets
# cascade.recogniser, transcribe-clips uses that model and reads neither exp/asr/model nor data/lm.
own=asr
wants asr || ! wants asr_encoder || own=asr_encoder
if [[ -n $eval_text ]]; then
  sertk attach-words --encoding "${encoding:-utf-8}" data/eval_sample "$eval_text" exp/cascade/text
else
  transcribe transcribe_clips exp/$own/model exp/cascade
fi
name=${eval_text:-${asr:-$own}}
curve=(--words "$(short_name "$name")" exp/cascade/text)

# Further recognisers, of other strengths, each give a point of the curve below.
for system in $asr_systems; do
  out=exp/cascade/more/$system
  if wants $system && [[ $system != "$name" ]]; then
    transcribe transcribe_$system exp/$system/model $out --set cascade.recogniser=
    curve+=(--words "$system" "$out/text")
  fi
done
count=0
for model in ${more_recognisers[@]+"${more_recognisers[@]}"}; do
  count=$((count + 1))
  out=exp/cascade/more/$count
  [[ $model == /* || ! -d $caller_dir/$model ]] || model=$caller_dir/$model
  # In a file, as a job's command line would replace any JOB in your path.
  sertk merge-config --config exp/config.yaml --set "cascade.recogniser=$model" --output $out.yaml
  transcribe transcribe_more$count - $out --config $out.yaml
  curve+=(--words "$(short_name "$model")" "$out/text")
done

for system in $cascade_systems; do
  out=exp/cascade/$system
  $cmd --mem 8G --gpu 1 --threaded exp/log/predict_cascade_$system.log \
    sertk predict-text --cache exp/cache exp/$system/model exp/cascade/text $out/test
  sertk merge-predictions exp/cascade/text $out/test/predictions.tsv $out/predictions.tsv
  sertk score-predictions exp/cascade/text $out/predictions.tsv $out/metrics.json >$out/scores.txt

  # Accuracy against the recognisers' error rates, from the clips' own transcripts on.
  $cmd --mem 8G --gpu 1 --threaded --quote exp/log/measure_cascade_$system.log \
    sertk measure-cascade --cache exp/cache "${curve[@]}" \
    exp/$system/model data/eval_sample $out/curve
done

# The paper's own classifier stands for the cascade.
sertk merge-predictions exp/cascade/text exp/cascade/ernie_bilstm/test/predictions.tsv \
  exp/cascade/predictions.tsv
sertk score-predictions exp/cascade/text exp/cascade/predictions.tsv exp/cascade/metrics.json \
  >/dev/null
