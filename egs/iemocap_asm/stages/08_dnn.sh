# shellcheck shell=bash disable=SC2154
# Train the DNN, and predict each fold's test speakers
# systems: asm
needs_each_fold 7 exp/asm/JOB/lsa
launch --mem 2G JOB=1:"$(folds)" exp/log/train_dnn.JOB.log \
  sertk train-dnn --config exp/config.yaml exp/asm/JOB/lsa data/folds/JOB.tsv exp/asm/JOB/dnn
launch --mem 1G JOB=1:"$(folds)" exp/log/assemble_asm.JOB.log \
  sertk assemble-asm exp/asm/JOB/{units,lsa,dnn,model}
