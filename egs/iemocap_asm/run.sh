#!/usr/bin/env bash
# Emotion from the sound of speech, by the acoustic segment model of Zheng et al. (2021) and beyond.
# shellcheck disable=SC2034,SC2086
set -euo pipefail
recipe=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=egs/common/recipe.sh
. "$recipe/../common/recipe.sh"

# Each stage is a file in stages/, which runs in the work directory. In them:
#   $cmd                is `sertk launch`, which is like run.pl; FOLD=1,2,all runs a job for each
#   begin_stage SYSTEM  fails, and so skips the stage, unless SYSTEM is among --systems
#   exp/config.yaml     is written anew by each run; change it with --set or --config.
#                       `sertk merge-config` prints every setting.
# Stages 4 to 8 are the acoustic segment model, 9 is its baseline, and 12 fuses the two.
define_stage 1 "Prepare and validate the corpus" "downloads data/corpus data/corpora/*"
define_stage 2 "Deal the speakers into folds" "data/folds"
define_stage 3 "Dump the features: MFCC, spectrograms, pitch, the encoders' output" "data/*"
define_stage 4 "Initialise the units from a GMM-HMM per emotion" "exp/asm exp/asm/**/init"
define_stage 5 "Train the units until their sequences settle" "exp/asm/**/units"
define_stage 6 "Decode every utterance into units" "exp/asm/**/decode*"
define_stage 7 "Turn unit sequences into vectors by LSA" "exp/asm/**/lsa"
define_stage 8 "Train the DNN, and predict the test speakers" "exp/asm/**/dnn exp/asm/**/model"
define_stage 9 "Train the attention FCN" "exp/fcn/*/model"
define_stage 10 "Train asm_plus" "exp/asm_plus/*/model"
define_stage 11 "Train on the encoders' output, and on the words" "exp/*/*/model"
define_stage 12 "Fuse systems" "exp/fusion/*/model exp/best/*/model"
define_stage 13 "Score the predictions" "exp/*/predictions.tsv exp/*/metrics.json"
define_stage 14 "Deliver the last model, fitted on all speakers" "exp/*/model"
define_stage 15 "Print the table of results, and write the report" "exp/report.html"

corpus=iemocap systems=asm encoder=''
options+=" encoder"
known_systems=$(sertk list-systems)
recipe_help="Trains and scores emotion systems on unheard speakers, and leaves a model of each.
Corpora: iemocap, emodb, ravdess, cremad, emotale, casia, folder, kaldi, lhotse, demo.
To pool several: --corpus emodb,folder --corpus-dir EMODB --corpus-dir MINE
Example: run.sh --corpus emodb --download --systems asm,asm_plus"
more_help="
  --encoder ID_OR_DIR the speech encoder of the system 'encoder' (default: openai/whisper-base)"

parse_options "$@"
[[ -z $encoder ]] || settings+=(--set "encoder.name=$encoder")
pooled=() # the names of several corpora, each of which is prepared in data/corpora/NAME
if [[ $corpus == *,* ]]; then
  # shellcheck source=egs/iemocap_asm/local/pool_corpora.sh
  . "$recipe/local/pool_corpora.sh"
else
  use_corpus 1 data/corpus "$corpus" "$corpus_dir"
fi
begin_run

fused=$(sertk list-members --config exp/config.yaml $systems) # a fusion needs its members
systems=$(sertk list-systems $systems $fused)
run_stages 1 3

if ((stop_stage > 3)); then
  # The folds whose test speakers are scored: 1,2,3,4,5.
  folds=$(sertk list-folds data/folds)
  num_folds=${folds##*,}
  # With folds.by_corpus, the folds only1, only2 and so on each train on a single corpus.
  single_folds=''
  [[ ! -d data/corpora ]] || single_folds=$(sertk list-folds --single-corpus data/folds)
  folds+=${single_folds:+,$single_folds}
  # The last model is one more fold, `all`, which trains on every speaker and tests none.
  [[ -n $validate ]] || folds+=,all
  # By default a fold trains on its validation speakers too. The units learn from labels, so to
  # validate or fuse asm takes further folds, held/1 and so on, which hold those speakers out.
  asm_folds=$folds
  if [[ -n $validate ]] || contains asm "$fused"; then
    held_folds=$(sertk list-folds --held data/folds)
    asm_folds+=${held_folds:+,$held_folds}
  fi
  run_stages 4 15
fi
end_run
