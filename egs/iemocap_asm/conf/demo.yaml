folds:
  count: 3
