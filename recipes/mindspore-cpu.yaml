description: MindSpore 2 on the CPU
python: 3.11
pip:
  packages: ["mindspore>=2,<3"]
smoke:
  - {kernel: mindspore-add, device: cpu}
