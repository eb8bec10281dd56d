description: Shells, peer installers and build tools for the tests and the benchmarks
python: 3.12
conda:
  packages: [conda, micromamba, pixi, powershell, zsh, fish, tcsh, shellcheck, patchelf]
