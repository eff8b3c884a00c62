# What each of asm_plus's additions gives, for `sertk sweep`. The last line drops the units.
system: asm_plus
tables:
  Parts of asm_plus:
    asm_plus.parts:
      - [sequence]
      - [sequence, durations]
      - [sequence, durations, gaussians]
      - [sequence, durations, gaussians, energy]
      - [sequence, durations, gaussians, energy, pitch]
      - [sequence, durations, gaussians, energy, pitch, contours]
      - [sequence, durations, gaussians, energy, pitch, contours, functionals, trajectories, modulation, covariance]
      - [functionals, trajectories, modulation, covariance]
