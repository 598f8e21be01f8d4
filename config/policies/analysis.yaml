# For data analysis through `lazaret serve`: a lasting sandbox's Python interpreter has started, and has imported pandas,
# before the first cell comes. Keys that are left out are as in default.yaml.
version: 1

env:
  LANG: C.UTF-8
  OPENBLAS_NUM_THREADS: 1  # Or numpy starts a thread for each of the machine's CPUs.

limits:
  memory: 1Gi

pool:
  size: 2
  imports: [numpy, pandas, matplotlib.pyplot]  # Those that are installed. A cell still names what it uses.
