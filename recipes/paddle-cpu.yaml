description: PaddlePaddle's wheel on the CPU
python: 3.11
pip:
  packages:
    - paddlepaddle
    - setuptools  # Paddle imports it without declaring it
smoke:
  - {kernel: paddle-add, device: cpu}
