# shellcheck shell=bash disable=SC2046,SC2086,SC2154
# Dumps the features that the chosen systems read, as Kaldi archives, a job for each shard of audio.
begin_stage

shards=$(sertk count-shards data/corpus/shards)
features=$(sertk list-features $systems)

# For asm: 20 cepstra with their first and second differences, 40 ms windows every 20 ms.
# Settings: mfcc.
if contains mfcc $features; then
  $cmd --mem 2G JOB=1:$shards exp/log/dump_mfcc.JOB.log \
    sertk dump-feats --config exp/config.yaml data/corpus/shards/JOB.json data/mfcc_shards/JOB
  sertk merge-feats $(seq -f data/mfcc_shards/%g $shards) data/mfcc
fi

# For fcn: log spectrograms up to 4 kHz.
if contains spectrogram $features; then
  $cmd --mem 2G JOB=1:$shards exp/log/dump_spectrogram.JOB.log \
    sertk dump-feats --config exp/config.yaml --kind spectrogram \
    data/corpus/shards/JOB.json data/spectrogram_shards/JOB
  sertk merge-feats $(seq -f data/spectrogram_shards/%g $shards) data/spectrogram
fi

# For asm_plus: MFCC with Kaldi's pitch, of levelled speech, and degraded copies to train on.
# --perturb-if-small CORPUS adds copies at other speeds, up to head.small_corpus utterances.
# Settings: head, which is the ridge classifier that these copies train.
if contains prosody $features; then
  $cmd --mem 2G JOB=1:$shards exp/log/dump_prosody.JOB.log \
    sertk dump-feats --config exp/config.yaml --kind prosody --perturb-if-small data/corpus \
    data/corpus/shards/JOB.json data/prosody_shards/JOB
  sertk merge-feats $(seq -f data/prosody_shards/%g $shards) data/prosody
fi

# For the encoder systems: statistics of a pretrained encoder's layers, with such copies too.
# tuned_encoder takes the frames below its top layers instead. Settings: each one's own; head.
for name in encoder large_encoder turbo_encoder tuned_encoder; do
  wants $name || continue
  kind=encoder
  [[ $name != tuned_encoder ]] || kind=frames
  sertk prepare-encoder --config exp/config.yaml $name data/pretrained/$name
  $cmd --mem 2G --gpu 1 JOB=1:$shards exp/log/dump_$name.JOB.log \
    sertk dump-feats --config exp/config.yaml --kind $kind --encoder data/pretrained/$name \
    --perturb-if-small data/corpus data/corpus/shards/JOB.json data/${name}_shards/JOB
  sertk merge-feats $(seq -f data/${name}_shards/%g $shards) data/$name
done
