"""The acoustic segment model: Gaussians, HMMs, units and LSA."""
