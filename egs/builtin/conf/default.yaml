corpus:
  labels: [angry, happy, neutral, sad]
