description: MindSpore 1.2.1 on CUDA 10.1, for GPUs up to compute capability 7.5
python: 3.7.5
system: {cuda: "10.1", glibc: "2.17"}
conda:
  packages: [cudatoolkit=10.1, cudnn=7.6.5, gmp=6.1.2, nccl, openmpi]
pip:
  packages: [mindspore-gpu==1.2.1]
  as-of: 2021-07-05  # its requirements have no upper bounds, and later protobufs break it
libraries:  # the wheel has no search path that leads to the environment's lib/
  - libcrypto.so.1.1
  - libcublas.so.10
  - libcudart.so.10.1
  - libcudnn.so.7
  - libcufft.so.10
  - libcurand.so.10
  - libcusolver.so.10
  - libmpi.so.40
  - libnccl.so.2
  - libnvrtc.so.10.1
  - libssl.so.1.1
smoke:
  - {kernel: mindspore-add, device: gpu}
