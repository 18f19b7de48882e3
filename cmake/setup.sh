#!/usr/bin/env bash
# Installs what the build lacks and configures build/. Each step runs once.
#
#   setup.sh run|test|deb [CMAKE_FLAG...]
set -euo pipefail
cd "$(dirname "$0")/.."
profile=$1
shift
deps=$PWD/build/deps
root=$deps/root
mkdir -p "$deps"

say() { echo "gr-qec: $*" >&2; }
die() { say "$*"; exit 1; }

# once NAME KEY COMMAND...: runs the command unless it has succeeded with the same key.
once() {
    local stamp=$deps/$1.done key=$2
    shift 2
    if [ "$(cat "$stamp" 2>/dev/null)" != "$key" ]; then
        "$@"
        echo "$key" >"$stamp"
    fi
}

# Writes build/deps/env, which puts the packages that were unpacked without root on the paths.
write_environment() {
    cat >"$deps/env" <<'ENV'
qec_deps=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if [ -d "$qec_deps/root" ]; then
    export PATH=$PATH:$qec_deps/root/usr/bin
    export CMAKE_PREFIX_PATH=$qec_deps/root/usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
    export GI_TYPELIB_PATH=$qec_deps/root/usr/lib/$(uname -m)-linux-gnu/girepository-1.0${GI_TYPELIB_PATH:+:$GI_TYPELIB_PATH}
    export LD_LIBRARY_PATH=$qec_deps/root/usr/lib/$(uname -m)-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
unset qec_deps
ENV
}

# Prints the first python3 that can import GNU Radio, and fails if there is none.
gnuradio_python() {
    local python
    for python in $(type -ap python3) /usr/bin/python3; do
        if "$python" -c 'import gnuradio.gr' &>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

# Succeeds if GNU Radio is conda's. Then so is the compiler, which ignores the system's folders.
is_conda() { [ -d "${CONDA_PREFIX:-/nowhere}/include/gnuradio" ]; }

has_header() {
    local prefix prefixes=(/usr /usr/local)
    ! is_conda || prefixes=("$CONDA_PREFIX")
    for prefix in "${prefixes[@]}" "$root/usr"; do
        [ ! -e "$prefix/include/$1" ] || return 0
    done
    return 1
}

has_program() { command -v "$1" >/dev/null; }

# Prints the path of Debian's pip wheel, which can run without being installed.
pip_wheel() { compgen -G "/usr/share/python-wheels/pip-*.whl" || compgen -G "$root/usr/share/python-wheels/pip-*.whl"; }

# Prints the missing packages that any GNU Radio module needs. Installing them takes root.
# Debian's gnuradio also brings what the tests of GRC need: grcc, PyQt5 and gr-zeromq.
missing_system_packages() {
    gnuradio_python >/dev/null || echo gnuradio python3-dev
    has_header gnuradio/block.h || echo gnuradio-dev python3-dev
    has_program c++ || echo g++
}

# Succeeds unless Debian's Python lacks GTK's description, without which GNU Radio Companion does
# not start. Debian's gnuradio does not depend on it.
has_gtk() {
    is_conda || ! has_program apt-get ||
        /usr/bin/python3 -c 'import gi; gi.require_version("Gtk", "3.0")' 2>/dev/null
}

# Prints the profile's other missing packages, which also work when unpacked without root.
missing_other_packages() {
    has_program cmake || echo cmake
    has_program ninja || echo ninja-build
    has_gtk || echo gir1.2-gtk-3.0
    has_program ccache || echo ccache
    has_header pybind11/pybind11.h || echo pybind11-dev
    has_header boost/math/special_functions/beta.hpp || echo libboost-dev
    has_header fmt/format.h || echo libfmt-dev
    has_header hwy/highway.h || echo libhwy-dev
    has_header yaml-cpp/yaml.h || echo libyaml-cpp-dev
    has_header Random123/philox.h || echo librandom123-dev
    pip_wheel >/dev/null || "$(gnuradio_python)" -c 'import pip' 2>/dev/null || echo python3-pip-whl
    if [ "$profile" = test ]; then
        has_header gtest/gtest.h || echo libgtest-dev
        has_program clang-format || echo clang-format
        has_program clang++ || echo clang
        compgen -G "/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-*" >/dev/null ||
            compgen -G "$root/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-*" >/dev/null ||
            echo libclang-rt-dev
        has_program spin || echo spin
        has_program systemd-analyze || echo systemd
    elif [ "$profile" = deb ]; then
        has_program dpkg-shlibdeps || echo dpkg-dev
        has_program file || echo file
    fi
}

# Prints clang-tidy's package if it is missing. Release 22 skips system headers, which makes it five
# times as fast, but not every system offers it.
missing_linter() {
    ! has_program clang-tidy-22 || return 0
    if apt-cache show clang-tidy-22 >/dev/null 2>&1; then
        echo clang-tidy-22
    else
        has_program clang-tidy || echo clang-tidy
    fi
}

# Fetches the package lists into build/deps/apt, which needs no root, and sets the array
# `apt_options` to the options with which apt uses them.
fetch_own_lists() {
    apt_options=(-o "Dir::State::Lists=$deps/apt/lists" -o "Dir::Cache=$deps/apt" -o Debug::NoLocking=1)
    mkdir -p "$deps/apt/lists/partial" "$deps/apt/archives/partial"
    apt-get "${apt_options[@]}" update -qq 2>/dev/null || say "some package lists could not be updated"
}

# Prints the version of a package that apt would install, or nothing if it knows of none.
offered_version() {
    LC_ALL=C apt-cache "${apt_options[@]}" policy "$1" 2>/dev/null | sed -n 's/^ *Candidate: \([0-9]*:\)\?\([0-9]\)/\2/p'
}

# check_version NAME OLDEST FOUND: ends the script if the version is known, and is too old.
check_version() {
    [ -n "$3" ] && ! printf '%s\n' "$2" "$3" | sort --check=quiet --version-sort || return 0
    die "this system has $1 $3, but $2 or later is needed. Nothing was installed.
conda-forge has all that the build needs, and takes no root:
    micromamba create -f cmake/environment.yml && micromamba run -n gr-qec make demo"
}

# Checks the versions that are installed, or that would be, before anything is changed.
check_versions() {
    local python gnuradio="" cmake="" apt_options=()
    ! python=$(gnuradio_python) || gnuradio=$("$python" -c 'from gnuradio import gr; print(gr.version().lstrip("v"))')
    ! has_program cmake || cmake=$(cmake --version | sed -n 's/^cmake version //p')
    if has_program apt-get && { [ -z "$gnuradio" ] || [ -z "$cmake" ]; }; then
        [ -n "$(offered_version gnuradio)" ] || fetch_own_lists
        : "${gnuradio:=$(offered_version gnuradio)}" "${cmake:=$(offered_version cmake)}"
        rm -rf "$deps/apt"
    fi
    check_version "GNU Radio" 3.10.5 "$gnuradio"
    check_version CMake 3.25 "$cmake"
}

install_as_root() {
    local sudo=()
    if [ "$(id -u)" != 0 ]; then
        has_program sudo || die "these packages are missing, and installing them takes root: $*"
        sudo=(sudo)
    fi
    say "installing these packages with ${sudo[*]:+sudo }apt-get: $*"
    "${sudo[@]}" apt-get update -qq || say "some package lists could not be updated"
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

unpack_without_root() {
    say "unpacking these packages into build/deps/root: $*"
    local apt_options deb
    fetch_own_lists
    apt-get "${apt_options[@]}" install -qq -y --download-only --reinstall --no-install-recommends "$@"
    for deb in "$deps"/apt/archives/*.deb; do
        dpkg -x "$deb" "$root"
    done
    rm -rf "$deps/apt"
}

# Unpacks Prometheus, which a test runs. Installing its package would start it as a service, and
# would bring the packages of its web pages.
unpack_prometheus() {
    has_program apt-get || die "please install Prometheus, with its promtool"
    say "unpacking prometheus into build/deps/root"
    local apt_options packages=(prometheus) deb
    fetch_own_lists
    # Newer releases of Debian have promtool in a package of its own.
    ! apt-cache "${apt_options[@]}" show promtool >/dev/null 2>&1 || packages+=(promtool)
    (cd "$deps/apt" && apt-get "${apt_options[@]}" download -qq "${packages[@]}")
    for deb in "$deps"/apt/*.deb; do
        dpkg -x "$deb" "$root"
    done
    rm -rf "$deps/apt"
}

# install_packages SYSTEM OTHER: installs two lists of packages. It asks for root only if the first
# list is not empty, and otherwise unpacks the second into build/deps/root unless it already is
# root.
install_packages() {
    local system other
    read -ra system <<<"$(xargs <<<"$1")"
    read -ra other <<<"$(xargs <<<"$2")"
    [ -n "${system[*]}${other[*]}" ] || return 0
    has_program apt-get || die "please install your system's equivalents of: ${system[*]} ${other[*]}"
    if [ -n "${system[*]}" ] || { [ "$(id -u)" = 0 ] && ! is_conda; }; then
        install_as_root "${system[@]}" "${other[@]}"
    else
        unpack_without_root "${other[@]}"
    fi
}

make_venv() {
    local python
    python=$(gnuradio_python) || die "no python3 on the path can import gnuradio"
    say "making a Python environment in build/venv from $python"
    "$python" -m venv --without-pip --system-site-packages build/venv
    # GNU Radio's bindings work only with the major version of NumPy that they were built for.
    "$python" -c 'import numpy; print("numpy==%s.*" % numpy.__version__.split(".")[0])' >"$deps/constraints.txt"
    printf '[install]\nconstraint = %s\n' "$deps/constraints.txt" >build/venv/pip.conf
}

# Sets the array `pip` to a command that runs pip in build/venv.
find_pip() {
    local wheel
    pip=("$PWD/build/venv/bin/python3" -m pip)
    if ! "${pip[0]}" -c 'import pip' 2>/dev/null; then
        wheel=$(pip_wheel)
        pip=("${pip[0]}" "${wheel%%$'\n'*}/pip")
    fi
}

install_requirements() {
    say "installing cmake/requirements-$1.txt into build/venv"
    "${pip[@]}" --disable-pip-version-check -q install -c "$deps/constraints.txt" -r "cmake/requirements-$1.txt"
}

write_environment
. "$deps/env"
once versions checked check_versions
install_packages "$(missing_system_packages)" "$(missing_other_packages)"
# The linter comes second, because a new system has no package lists until the first install.
[ "$profile" != test ] || install_packages "" "$(missing_linter)"
[ "$profile" != test ] || { has_program prometheus && has_program promtool; } || unpack_prometheus
. "$deps/env"
once venv made make_venv
find_pip
once run "$(cat cmake/requirements-run.txt)" install_requirements run
if [ "$profile" = test ]; then
    once test "$(cat cmake/requirements-test.txt)" install_requirements test
fi
testing=$([ -e "$deps/test.done" ] && echo ON || echo OFF)
once configure "$testing $*" cmake -S . -B build -G Ninja --log-level=WARNING \
    -DPython_EXECUTABLE="$PWD/build/venv/bin/python3" -DQEC_PIP="$(IFS=';' && echo "${pip[*]}")" \
    -DENABLE_TESTING="$testing" "$@"
