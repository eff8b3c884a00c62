# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# ernie_bilstm is the paper's classifier: ERNIE's token vectors under a four-layer BiLSTM and a
# softmax. rnn, bilstm and ernie are its baselines, and word2vec_bilstm is the cascade's.
# Not in the paper: the BiLSTM's residual links and pooling, which conf/paper.yaml takes out.
# Off by default: training on simulated recognition errors (text.training_error_rate), and
# correcting sound-alike characters first (ernie.correct_sound_alikes).
# Settings: ernie, where ernie.encoder names the pretrained model; baselines; text.
begin_stage $text_systems || return 0

for system in $text_systems; do
  wants $system || continue
  $cmd --mem 12G --gpu 1 --threaded exp/log/train_$system.log \
    sertk train-text --config exp/config.yaml --cache exp/cache $system data/text exp/$system/model

  $cmd --mem 8G --gpu 1 --threaded exp/log/predict_$system.log \
    sertk predict-text --cache exp/cache exp/$system/model data/text exp/$system/test
  sertk merge-predictions data/text exp/$system/test/predictions.tsv exp/$system/predictions.tsv
  sertk score-predictions data/text exp/$system/predictions.tsv exp/$system/metrics.json \
    >exp/$system/scores.txt
done
