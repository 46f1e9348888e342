#!/usr/bin/env bash
# Runs pytest on an emulated aarch64 processor, first with `sdot` and then without.
# It needs Debian's qemu-user, and fetches Debian's Python and the wheels into the given folder.
set -euo pipefail
root=$(realpath --canonicalize-missing "$1")
shift

if [[ ! -e $root/ready ]]; then
    mkdir -p "$root"/apt/{lists,archives}/partial
    apt=(apt-get --quiet -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State="$root/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$root/apt")
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends python3 libstdc++6
    find "$root/apt" -name '*.deb' -exec dpkg-deb --extract {} "$root" \;
    version=$(readlink "$root/usr/bin/python3")
    # openTSNE has no wheel for this platform, and only the report needs it.
    mapfile -t wanted < <(python3 -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
        grep --invert-match openTSNE)
    python3 -m pip install --quiet --target "$root/wheels" --only-binary :all: \
        --python-version "${version#python}" --platform manylinux2014_aarch64 \
        --platform manylinux_2_28_aarch64 "${wanted[@]}" hypothesis pandas pytest
    touch "$root/ready"
fi

for processor in ${PROCESSORS:-neoverse-n1 cortex-a72}; do
    echo "On $processor"
    env -u OPENBLAS_CORETYPE PYTHONPATH="src:$root/wheels" NUMBA_CACHE_DIR="$root/kernels" \
        qemu-aarch64 -cpu "$processor" -L "$root" "$root/usr/bin/python3" -m pytest "$@"
done
