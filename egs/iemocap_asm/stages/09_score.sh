# shellcheck shell=bash disable=SC2154
# Score the predictions
# systems: asm
needs_each_fold 8 exp/asm/JOB/dnn/predictions.tsv
sertk merge-predictions data/folds "${expanded[@]}" exp/asm/predictions.tsv
sertk score-predictions data/folds exp/asm/predictions.tsv exp/asm/metrics.json
