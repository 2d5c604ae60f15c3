#!/usr/bin/env bash
# Usage: make_sysroot.sh FOLDER PACKAGE...
# Puts Debian's arm64 packages in FOLDER/debian, to compile with and to link statically, and an old C
# library in FOLDER/glibc, to link against.
set -euo pipefail
folder=$(realpath -m "$1")

if [[ ! -e $folder/glibc ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "The Arm build takes an old C library from conda-forge: put micromamba on the PATH." >&2
    exit 2
  fi
  # The package asks that of the host, though none of its files ever runs there.
  CONDA_OVERRIDE_GLIBC=2.28 micromamba create --yes --prefix "$folder/conda" \
    -c conda-forge sysroot_linux-aarch64=2.28
  ln -s conda/aarch64-conda-linux-gnu/sysroot "$folder/glibc"
fi
"$(dirname "$0")/unpack_debian.sh" "$folder/debian" "${@:2}"
