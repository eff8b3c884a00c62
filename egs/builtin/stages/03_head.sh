# shellcheck shell=bash disable=SC2154
# Train the head, with its penalty and confidence chosen on each corpus held out
needs 2 data/first_feats data/second_feats
launch --mem 8G exp/log/train_portable.log sertk train-portable \
  --corpus data/first{,_feats} --corpus data/second{,_feats} data/encoder exp/portable/model
cat exp/portable/model/transfer.txt
