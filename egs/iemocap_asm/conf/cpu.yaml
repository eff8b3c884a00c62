# With no GPU, this stands in for AlexNet's full width, unless you set it. The results say so.
# --config conf/cpu.yaml trains the same model on a GPU.
fcn:
  width: 0.25
