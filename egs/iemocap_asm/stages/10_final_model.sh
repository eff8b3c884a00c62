# shellcheck shell=bash disable=SC2154
# Fit a last model on all speakers
# systems: asm
needs 2 data/folds
needs 3 data/mfcc
all=exp/asm/all
launch --mem 4G exp/log/init_units.all.log \
  sertk init-units --config exp/config.yaml data/mfcc data/folds/all.tsv $all/init
launch --mem 4G exp/log/train_units.all.log \
  sertk train-units --config exp/config.yaml data/mfcc $all/init $all/units
launch --mem 2G exp/log/decode_units.all.log \
  sertk decode-units data/mfcc $all/units $all/decode
launch --mem 2G exp/log/train_lsa.all.log \
  sertk train-lsa --config exp/config.yaml $all/decode data/folds/all.tsv $all/lsa
launch --mem 2G exp/log/train_dnn.all.log \
  sertk train-dnn --config exp/config.yaml $all/lsa data/folds/all.tsv $all/dnn
sertk assemble-asm $all/{units,lsa,dnn} exp/asm/model
