# The peer of ./dev bench --job sync.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rclone=1
