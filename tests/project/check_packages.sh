#!/usr/bin/env bash
# Installs the last commit in each way, and uses it from outside the checkout. It changes nothing
# outside a scratch folder, and is too slow for `make test`.
#
#   check_packages.sh [prefix] [deb] [wheel] [git] [conda]      all by default; conda needs micromamba
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH GRC_BLOCKS_PATH
cd "$scratch"

# use BIN: decodes, serves, and runs a GRC example with what `gr-qec info` says to set.
use() (
    export PATH=$1:$PATH HOME=$scratch/home
    cd "$(mktemp -dp "$scratch")"
    echo "error(0.1) D0 L0" >a.dem
    [ "$(printf '1\n0\n' | gr-qec decode --dem a.dem --in_format 01 | xargs)" = "1 0" ]
    echo "decoders: [{id: 0, type: pymatching, dem: a.dem}]" >a.yaml
    decoding_server --config=a.yaml --timeout=1 >served
    grep READY served
    eval "$(gr-qec info | grep '^  export')"
    gr-qec info | grep 'It finds the blocks'
    grcc -o . "$checkout/examples/sample_and_decode.grc"
    # GRC runs a flowgraph with its own interpreter.
    $(sed -n '1s/^#!//p' "$(command -v grcc)") sample_and_decode.py | grep 'failure rate'
)

clone() { git clone -q "$checkout" "$1"; }
built() { [ -d source ] || { clone source && make -C source; }; }
environment() { built && source/build/venv/bin/python3 -m venv --without-pip --system-site-packages "$1"; }

# pip ENVIRONMENT ARGUMENT...
pip() {
    local wheels=(/usr/share/python-wheels/pip-*.whl source/build/deps/root/usr/share/python-wheels/pip-*.whl)
    (. source/build/deps/env && "$1/bin/python3" "$(ls "${wheels[@]}" 2>/dev/null | head -n 1)/pip" -q "${@:2}")
}

check_prefix() {
    built
    (. source/build/deps/env && cmake --install source/build --prefix "$scratch/prefix" >/dev/null)
    use "$scratch/prefix/bin"
}

check_deb() {
    built && make -C source deb
    dpkg-deb --field source/build/gr-qec_*.deb Depends | grep libgnuradio-runtime
    dpkg-deb --extract source/build/gr-qec_*.deb deb
    [ "$(head -n 1 deb/usr/bin/gr-qec)" = '#!/usr/bin/python3' ]
    grep '^ExecStart="/usr/bin/decoding_server"' deb/usr/lib/systemd/system/gr-qec-server.service
    use "$scratch/deb/usr/bin"
}

check_wheel() {
    environment wheel
    pip wheel wheel --no-deps -w dist ./source
    pip wheel install dist/gr_qec-*.whl
    use "$scratch/wheel/bin"
}

check_git() {
    environment git
    pip git install "git+file://$checkout"
    use "$scratch/git/bin"
}

check_conda() {
    clone conda-source
    micromamba create -y -p "$scratch/conda" -f conda-source/cmake/environment.yml >/dev/null
    cd conda-source
    micromamba run -p "$scratch/conda" make check
    micromamba run -p "$scratch/conda" cmake --install build --prefix "$scratch/conda" >/dev/null
    use "$scratch/conda/bin"
}

[ $# -gt 0 ] || set -- prefix deb wheel git conda
for way in "$@"; do
    ("check_$way")
    echo "gr-qec works from: $way"
done
