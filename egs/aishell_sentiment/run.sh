#!/usr/bin/env bash
# Speech to words by CNN-BiGRU-CTC, and words to sentiment by ERNIE-BiLSTM (Guo et al. 2021).
# shellcheck disable=SC2034,SC2086
set -euo pipefail
recipe=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=egs/common/recipe.sh
. "$recipe/../common/recipe.sh"

# Each stage is a file in stages/, which runs in the work directory. In them:
#   $cmd                is `sertk launch`, which is like run.pl; JOB=1:4 runs four jobs
#   begin_stage SYSTEM  fails, and so skips the stage, unless SYSTEM is among --systems
#   exp/config.yaml     is written anew by each run; change it with --set or --config.
#                       `sertk merge-config` prints every setting.
# Stages 1 to 6 are the recognisers, 7 to 9 the text classifiers, and 10 the two in cascade.
define_stage 1 "Prepare and validate the speech, and split it" "data/speech data/splits"
define_stage 2 "Dump the MFCC or the encoder's states, and their CMVN" \
  "data/asr_* data/*cmvn data/pretrained/*"
define_stage 3 "Learn the tokens and any language model" "data/tokens data/lm"
define_stage 4 "Train the recognisers" "exp/asr*/model"
define_stage 5 "Decode the validation and test speech" \
  "data/*decode_shards exp/asr*/decode* exp/asr*/model_lm"
define_stage 6 "Count the recognisers' errors" "exp/asr*/metrics.json"
define_stage 7 "Prepare the labelled text" "data/text"
define_stage 8 "Train and test the text classifiers" "exp/*/model exp/*/test"
define_stage 9 "Measure their accuracy under simulated recognition errors" "exp/*/robustness"
define_stage 10 "Test the cascade, from speech to sentiment" "data/eval* exp/cascade/**"
define_stage 11 "Print the tables of results, and write the report" "exp/report.html"

corpus=aishell
text_corpus='' text_corpus_dir='' eval_corpus='' eval_corpus_dir='' encoder=''
asr='' more_asr='' eval_text=''
options+=" text_corpus text_corpus_dir eval_corpus eval_corpus_dir encoder asr more_asr eval_text"
text_systems="rnn bilstm word2vec_bilstm ernie ernie_bilstm"
cascade_systems="word2vec_bilstm ernie_bilstm"
asr_systems="asr asr_encoder"
known_systems="$asr_systems $text_systems cascade"
recipe_help="Trains a recogniser and text classifiers, and tests them alone and in cascade.
asr is the paper's recogniser. With only hours of speech, ask for --systems asr_encoder.
Speech corpora: aishell, an4, common_voice, librispeech, fsdd, folder, kaldi, lhotse, demo.
Example: run.sh --corpus-dir data_aishell --text-corpus-dir nlpcc2014 --eval-corpus-dir casia"
more_help="
  --text-corpus NAME  nlpcc (the default), table or demo; in --text-corpus-dir DIR
  --eval-corpus NAME  the cascade's test: casia (the default), secap, folder, kaldi, lhotse or demo;
                      in --eval-corpus-dir DIR
  --encoder ID_OR_DIR the text encoder (default: nghuyong/ernie-1.0-base-zh)
  --asr ID_OR_DIR     the cascade's words come from this Whisper or model, not from exp/asr
  --eval-text FILE    or from this Kaldi text file
  --more-asr A,B      further Whispers or models, for the curve of accuracy against errors"

parse_options "$@"
[[ -z $asr || -z $eval_text ]] || die "give --asr or --eval-text, not both"
for path in "$text_corpus_dir" "$eval_corpus_dir" "$eval_text"; do
  [[ -z $path || -e $path ]] || die "$path: no such file or directory"
done
[[ -z $encoder ]] || settings+=(--set "ernie.encoder=$encoder")
[[ -z $asr ]] || settings+=(--set "cascade.recogniser=$asr")
IFS=, read -ra more_recognisers <<<"$more_asr"

# The demo brings its own text and test speech.
[[ $corpus != demo || -n $text_corpus_dir ]] || : "${text_corpus:=demo}"
[[ $corpus != demo || -n $eval_corpus_dir ]] || : "${eval_corpus:=demo}"
: "${text_corpus:=nlpcc}" "${eval_corpus:=casia}"
more_conf=text_$text_corpus

# With no --systems, run all that the given corpora allow.
if [[ -z $systems ]]; then
  [[ -z $corpus_dir$download && $corpus == aishell ]] || systems+=" asr"
  [[ -z $text_corpus_dir && $text_corpus != demo ]] || systems+=" $text_systems"
  [[ -z $eval_corpus_dir && $eval_corpus != demo ]] || systems+=" cascade"
fi
systems=${systems:-asr}
systems=${systems//,/ }
if wants cascade; then
  systems+=" $cascade_systems"
  [[ -n $asr$eval_text ]] || wants $asr_systems || systems+=" asr"
fi

if wants $asr_systems; then
  use_corpus 1 data/speech "$corpus" "$corpus_dir"
else
  : "${work_dir:=work/$text_corpus}"
fi
! wants $text_systems || use_corpus 7 data/text "$text_corpus" "$text_corpus_dir"
! wants cascade || use_corpus 10 data/eval "$eval_corpus" "$eval_corpus_dir"

begin_run
run_stages 1 11
end_run
