# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Pools the folds' test predictions, and gives unweighted and weighted accuracy (UA, WA),
# and the concordance (CCC) of any ratings.
begin_stage

for system in $systems; do
  models=$(seq -f "exp/$system/%g/model" $num_folds)
  sertk merge-predictions data/folds $(printf '%s/predictions.tsv ' $models) \
    exp/$system/predictions.tsv
  printf '\n%s, on ' $system
  sertk score-predictions data/folds exp/$system/predictions.tsv exp/$system/metrics.json

  if [[ -d data/corpora ]]; then
    singles=$(for fold in ${single_folds//,/ }; do echo exp/$system/$fold/model/predictions.tsv; done)
    sertk score-corpora data/folds exp/$system/predictions.tsv $singles exp/$system/corpora.json
  fi

  if [[ -n $validate ]]; then
    sertk score-validation data/folds $models exp/$system/validation.json
  fi
done
