# The systems of Zheng et al. (2021) and nothing more, on any device: asm, fcn and fusion.
# conf/iemocap.yaml has its protocol, and docs/differences.md lists what it leaves open.
folds:
  refit: false
mfcc:
  frame_length_ms: 40
  frame_shift_ms: 20
  window: hamming
  cepstra: 20
  deltas: 2
initial_units:
  per_emotion: 3 # 12 units for its four emotions
lsa:
  svd_share: 0.8
dnn:
  dropout: 0
  weight_decay: 0
  balance_classes: false
# Zhang et al. also began from weights learned on images; give those as fcn.initial_weights.
fcn:
  width: 1
  attention_scale: 0.3
  crop_seconds: 30
  dropout: 0
  weight_decay: 0
  balance_classes: false
fusion:
  members: [asm, fcn]
