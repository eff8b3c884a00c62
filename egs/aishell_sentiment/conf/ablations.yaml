# The paper's Tables 6, 7 and 8, for `sertk sweep`.
system: asr
tables:
  GRU width:
    asr.gru_width: [256, 512, 768, 1024]
  GRU depth:
    asr.gru_layers: [1, 2]
  CNN depth, without and with the GRU:
    asr.blocks: [2, 3, 4, 5]
    asr.gru_layers: [0, 1]
