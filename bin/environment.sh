# Sourced by the scripts beside it, with $extra set to the extra of pyproject.toml that they need.
# Leaves .venv ready and first on PATH, and the project as the current folder. Needs no root and no MPI.
# $PYTHON chooses the interpreter of a new .venv.

set -euo pipefail
cd -P "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

fail() {
    echo "$(basename "$0"): $1" >&2
    exit 2
}

make_venv() {
    local python=${PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$python is not Python 3.11 or newer; name one in PYTHON"
    "$python" -m venv --clear .venv
}

# Of all that an install depends on or produces. Other Python files take effect as they are.
fingerprint() {
    {
        find tracesync -type f \( -name '*_loops.py' -o -name '*.pxd' -o -name '*.[ch]' -o -name '*.so' \) -exec cksum {} +
        cksum pyproject.toml setup.py
    } | sort
}

install() {
    local compiler=${CC:-cc} requires
    command -v "${compiler%% *}" >/dev/null || fail "no C compiler: install one, or name it in CC"
    echo "Setting up .venv and compiling; the first time takes a few minutes." >&2
    # With the build tools in .venv itself, only the parts that changed are compiled again.
    requires='import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")'
    python -c "$requires" | xargs -d '\n' pip install --quiet >&2
    pip install --quiet --no-build-isolation --editable ".[$extra]" >&2
}

# pip's first line names the interpreter by its path, so this also fails once the project has moved.
if ! [ -x .venv/bin/python ] || ! grep -qsF "$PWD/.venv/" .venv/bin/pip; then
    make_venv
fi
export PATH=$PWD/.venv/bin:$PATH
if ! fingerprint | cmp -s - ".venv/installed-$extra"; then
    install
    fingerprint >".venv/installed-$extra"
fi
