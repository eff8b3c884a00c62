# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Not in the paper: a ridge head on one vector for each utterance. This trains the frozen encoders'
# systems, `words`, and any system that you add to the table in sertk/emotion/systems.py.
# `words` reads the transcripts in data/corpus. Settings: head.per_speaker.
for system in $systems; do
  case $system in
    asm | fcn | asm_plus | tuned_encoder | fusion | best) continue ;; # these have their own lines
    *encoder) features=$system pretrained="--encoder data/pretrained/$system" ;;
    *) features=$(sertk list-features $system) pretrained='' ;;
  esac
  begin_stage

  $cmd --mem 4G FOLD=$folds exp/log/train_$system.FOLD.log \
    sertk train-system --config exp/config.yaml $pretrained $system \
    data/$features data/folds/FOLD.tsv exp/$system/FOLD/model
done

# The encoder's top layers are tuned, under attentive pooling. It keeps its best epoch, so it takes
# the folds whose validation speakers are held out. Settings: tuning.
begin_stage tuned_encoder || return 0

$cmd --mem 4G --gpu 1 FOLD=$folds exp/log/train_tuned_encoder.FOLD.log \
  sertk train-system --config exp/config.yaml --encoder data/pretrained/tuned_encoder tuned_encoder \
  data/tuned_encoder data/folds/held/FOLD.tsv exp/tuned_encoder/FOLD/model
