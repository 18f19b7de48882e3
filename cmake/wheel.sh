#!/usr/bin/env bash
# Builds the self-contained wheel, which needs no GNU Radio, into dist/. It is for the interpreter
# that PYTHON names.
#
#   wheel.sh [CMAKE_FLAG...]
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv "$scratch/tools"
export PATH=$scratch/tools/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
# pip's build would name the compiler otherwise than `make` does, and so miss its ccache entries.
export CXX=${CXX:-c++}
pip install -q auditwheel patchelf
CMAKE_ARGS="-DENABLE_GNURADIO=OFF $*" pip wheel --no-deps -w "$scratch" .
# This copies fmt and Highway into the wheel, and tags it with the oldest glibc that it runs on.
auditwheel repair -w dist "$scratch"/gr_qec-*.whl
