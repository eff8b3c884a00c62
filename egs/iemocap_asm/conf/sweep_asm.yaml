# The paper's Tables 1 and 2, for `sertk sweep`. With four emotions these are 8 to 20 units.
system: asm
tables:
  Units for each emotion:
    initial_units.per_emotion: [2, 3, 4, 5]
  Share of the SVD:
    lsa.svd_share: [0.7, 0.8, 0.9, 1.0]
