description: PaddlePaddle 2.6.2, built from source on RISC-V (the full build is untested)
kind: venv
platforms: [linux-riscv64]
python: 3.8

builds:
  - name: paddlepaddle
    source:
      git: https://github.com/PaddlePaddle/Paddle.git
      commit: 8ce0de584c570589117e403322f3d1a0de6554e5  # v2.6.2; later releases move the files
    tools: [g++, make, cmake>=3.18, git, bzip2, patchelf]
    packages: [numpy, protobuf, pyyaml, jinja2, pip, setuptools, wheel]
    requires: [httpx, numpy>=1.13, Pillow, decorator, astor, opt-einsum==3.3.0, protobuf>=3.20.2]
    memory-per-job: 2
    env:
      PADDLE_VERSION: 2.6.2

    # Paddle has no RISC-V switch. These add WITH_RISCV wherever it leaves out x86 code for
    # other processors.
    edits:
      - file: CMakeLists.txt
        anchor: add_definitions(-DPADDLE_WITH_ARM)
        # Ends the ARM block and opens one that the ARM block's own endif() closes.
        after: |-

          endif()

          if(WITH_RISCV)
            string(APPEND CMAKE_C_FLAGS " -fPIC")
            string(APPEND CMAKE_CXX_FLAGS " -fPIC")
            foreach(x86_only WITH_XBYAK WITH_MKL WITH_AVX)
              set(${x86_only} OFF CACHE STRING "Not available on RISC-V" FORCE)
            endforeach()
            add_definitions(-DPADDLE_WITH_RISCV)
      - file: cmake/flags.cmake  # drops -m64
        anchor: AND NOT WITH_ARM
        after: " AND NOT WITH_RISCV"
      - file: cmake/third_party.cmake
        anchor: add_definitions(-DPADDLE_WITH_POCKETFFT)
        after: |-

          if(WITH_RISCV)
            string(APPEND CMAKE_CXX_FLAGS " -Wno-maybe-uninitialized")
          endif()
      - file: paddle/fluid/operators/search_compute.h
        anchor: "!defined(PADDLE_WITH_LOONGARCH)"
        count: 2
        after: " && !defined(PADDLE_WITH_RISCV)"
      - file: paddle/fluid/operators/search_compute.h
        anchor: "|| defined(PADDLE_WITH_LOONGARCH)"
        count: 2
        after: " || defined(PADDLE_WITH_RISCV)"
      - file: paddle/fluid/platform/denormal.cc  # includes pmmintrin.h
        anchor: "!defined(PADDLE_WITH_LOONGARCH)"
        after: " && !defined(PADDLE_WITH_RISCV)"
      - file: paddle/phi/backends/cpu/cpu_info.cc
        anchor: "!defined(PADDLE_WITH_LOONGARCH)"
        after: " && !defined(PADDLE_WITH_RISCV)"
      - file: paddle/phi/backends/cpu/cpu_info.h  # includes cpuid.h
        anchor: "!defined(PADDLE_WITH_LOONGARCH)"
        after: " && !defined(PADDLE_WITH_RISCV)"

    steps:
      # Paddle sets up its third-party code, xbyak included, before it reaches the block above.
      - run: cmake .. -DWITH_GPU=OFF -DWITH_RISCV=ON -DWITH_XBYAK=OFF
        in: build
      # Without TARGET, OpenBLAS guesses the processor and passes -march=loongson3a.
      - run: make -j "${jobs}" TARGET=RISCV64_GENERIC
        in: build
    wheel: build/python/dist/*.whl

# On RISC-V, older GCCs call libatomic for one-byte atomics and do not link it.
fixups:
  - file: paddle/base/libpaddle.so
    add-needed: [libatomic.so.1]

smoke:
  - {kernel: paddle-add, device: cpu}
