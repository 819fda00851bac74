# Installation steps that the scripts beside this one share.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
# Or each of the many processes would compile Snellen again. An installed wheel comes compiled.
unset PYTHONDONTWRITEBYTECODE
sudo=(env)
[[ $(id -u) == 0 ]] || sudo=(sudo)

# install_python_packages [EXTRAS]: Snellen and those extras, at the locked versions.
install_python_packages() {
    local extras=${1:-} python=${PYTHON:-python3}
    local stamp=$venv/installed-${extras:-base}
    if [[ $stamp -nt $root/requirements.txt && $stamp -nt $root/pyproject.toml ]]; then
        return
    fi
    if [[ ! -x $venv/bin/pip ]]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "Snellen needs Python 3.11 or later. Name one with PYTHON=..." >&2
            exit 1
        fi
        "$python" -c 'import ensurepip' 2>/dev/null ||
            install_system_packages "Python cannot make a virtual environment." python3-venv
        # Containers run as nobody, and read these packages.
        (umask 022 && "$python" -m venv "$venv")
    fi
    echo "Installing Python packages into $venv" >&2
    (umask 022 && "$venv/bin/pip" install --quiet --constraint "$root/requirements.txt" \
        --editable "$root${extras:+[$extras]}")
    touch "$stamp"
}

# install_system_packages WHY PACKAGE...: on Debian or Ubuntu, asking first on a terminal.
install_system_packages() {
    local why=$1 reply
    shift
    if ! command -v apt-get >/dev/null; then
        echo "$why Install $* and run this again." >&2
        return 1
    fi
    echo "$why This will install $* with apt-get." >&2
    if [[ -t 0 ]]; then
        read -rp "Go on? [Y/n] " reply
        [[ $reply != [Nn]* ]] || return 1
    fi
    "${sudo[@]}" apt-get update -qq &&
        "${sudo[@]}" DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
