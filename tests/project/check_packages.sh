#!/usr/bin/env bash
# Installs the last commit in each way, and uses it from outside the checkout. It changes nothing
# outside a scratch folder, and is too slow for `make test`.
#
#   check_packages.sh [prefix] [deb] [wheel] [git] [git_alone] [conda]
#
# It checks all by default. The wheel is for the interpreter that PYTHON names, which must be able to
# make virtual environments. conda needs micromamba, and the editor needs xvfb-run and xwininfo.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH GRC_BLOCKS_PATH
# With one name for the compiler, all builds share ccache's entries.
export CXX=${CXX:-c++}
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
    xvfb-run -a bash -c "$(declare -f editor_opens); editor_opens '$checkout'"
)

# editor_opens CHECKOUT: succeeds once GNU Radio Companion shows an example in a window.
editor_opens() {
    gnuradio-companion "$1/examples/sample_and_decode.grc" >editor.log 2>&1 &
    trap "kill $!" EXIT
    for _ in {1..60}; do
        xwininfo -root -tree | grep sample_and_decode && return
        sleep 1
    done
    cat editor.log
    return 1
}

# use_alone ENVIRONMENT: uses gr_qec where there is no GNU Radio, and no compiler on the path.
use_alone() (
    cd "$(mktemp -dp "$scratch")"
    sed -n '/^```python/,/^```$/{/^```$/q;/^```/!p}' "$checkout/README.md" >example.py
    alone() { PATH=$scratch/$1/bin "${@:2}"; }
    alone "$1" python3 -c 'import importlib.util as u; assert not u.find_spec("gnuradio")'
    alone "$1" python3 example.py | grep '^0\.00'
    alone "$1" gr-qec info | grep 'no GNU Radio'
    [ "$(alone "$1" gr-qec decode --circuit surface --shots 1000 | wc -l)" = 1000 ]
    alone "$1" python3 -c 'import gr_qec; print(gr_qec.circuit.builtin("surface", p=0.01).text())' >a.stim
    alone "$1" gr-qec collect --circuits a.stim --max_shots 2000 --quiet | grep gr-qec-
    alone "$1" sinter collect --circuits a.stim --decoders gr-qec-matching gr-qec-matching-sampler --quiet \
        --custom_decoders_module_function gr_qec:sinter_decoders --max_shots 2000 --processes 1 >stats.csv
    grep 'gr-qec-matching,' stats.csv
    grep 'gr-qec-matching-sampler,' stats.csv
    (alone "$1" gr-qec bench 2>&1 || true) | grep 'needs GNU Radio'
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
    [ -d source ] || clone source
    make -C source wheel
    local wheel=(source/dist/gr_qec-*manylinux*.whl)
    [ "$(stat -c %s "$wheel")" -lt 40000000 ]
    "${PYTHON:-python3}" -m venv wheel
    wheel/bin/pip -q install "$wheel[collect,cuda]" 'numpy>=2'
    use_alone wheel
    wheel/bin/gr-qec info --json | grep -E '"why_no_nvrtc": null|"built_with_cuda": false'
    wheel/bin/pip -q install 'numpy<2' scipy matplotlib contourpy
    use_alone wheel
}

check_git() {
    environment git
    pip git install "git+file://$checkout"
    use "$scratch/git/bin"
}

check_git_alone() {
    "${PYTHON:-python3}" -m venv alone
    alone/bin/pip -q install "git+file://$checkout" sinter
    use_alone alone
}

check_conda() {
    unset CXX
    clone conda-source
    micromamba create -y -p "$scratch/conda" -f conda-source/cmake/environment.yml >/dev/null
    cd conda-source
    micromamba run -p "$scratch/conda" make check
    micromamba run -p "$scratch/conda" cmake --install build --prefix "$scratch/conda" >/dev/null
    use "$scratch/conda/bin"
}

[ $# -gt 0 ] || set -- prefix deb wheel git git_alone conda
for way in "$@"; do
    ("check_$way")
    echo "gr-qec works from: $way"
done
