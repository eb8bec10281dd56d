schema: 1
python: 3.12
system: {glibc: 2.28}
conda:
  packages: [six]
pip:
  packages: [easydict==1.9, cowsay==6.1]
  as-of: 2026-06-01
smoke:
  - import: [six, easydict, cowsay]
