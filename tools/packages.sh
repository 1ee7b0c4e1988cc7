#!/usr/bin/env bash
# The Debian and Ubuntu packages that each job needs, and how to get them.
# shellcheck disable=SC2034 # The lists are read by the scripts that source this one.

# A|B: the first that the distribution has.
build_packages=(build-essential cmake ninja-build pkg-config
    librdkafka-dev libgeos-dev libproj-dev libsqlite3-dev 'libmsgpack-c-dev|libmsgpack-dev'
    libzstd-dev libxxhash-dev libdouble-conversion-dev libutf8proc-dev libarchive-dev
    zlib1g-dev libexpat1-dev libmicrohttpd-dev libprotobuf-c-dev protobuf-c-compiler
    libcurl4-openssl-dev libssl-dev libjavascriptcoregtk-4.1-dev libcctz-dev tzdata liblz4-dev
    libbrotli-dev python3-pip)
test_packages=(libcriterion-dev git python3-venv gdal-bin 'chromium-headless-shell|chromium'
    openssl curl python3-dev dpkg-dev file man-db nginx-light libfaketime)
broker_packages=('openjdk-17-jdk-headless|openjdk-21-jdk-headless' maven)
lint_packages=(git clang clang-format clang-tidy libclang-rt-dev shellcheck)
bench_packages=(libboost-dev libpq-dev postgresql postgresql-postgis python3-venv libhiredis-dev
    redis-server time)
# From conda-forge, for `tools/dev newest`. zlib and expat supply the others' build files.
newest_packages=('librdkafka>=2.14' 'geos>=3.14' 'msgpack-c>=6' proj sqlite zstd zlib expat libcurl
    openssl)
# From PyPI. It is large, and only a benchmark needs it, so it is not in tools/requirements.txt.
clickhouse_packages=(chdb==4.6.0 chdb-core==26.12.0)

is_installed() {
    local -a choices
    IFS='|' read -ra choices <<<"$1"
    [[ $(dpkg-query -W -f='${db:Status-Abbrev}' "${choices[@]}" 2>/dev/null) == *ii* ]]
}

first_available() {
    local choice
    for choice in ${1//|/ }; do
        [[ $(apt-cache policy "$choice") != *Candidate:\ [0-9]* ]] || break
    done
    echo "$choice"
}

# install PACKAGE...; on other systems it does nothing, and CMake names what is missing.
install() {
    command -v apt-get >/dev/null || return 0
    local package missing=() chosen=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    echo "Installing with apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    for package in "${missing[@]}"; do
        chosen+=("$(first_available "$package")")
    done
    # The tests start an nginx of their own. A masked service is started neither now nor at a boot.
    if [[ ${chosen[*]} == *nginx* && ! -e /usr/sbin/nginx && -d /run/systemd/system ]]; then
        echo "Masking nginx.service; 'systemctl unmask nginx' undoes that" >&2
        "${as_root[@]}" systemctl mask nginx.service >&2
    fi
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${chosen[@]}" >&2
}

# install_python FOLDER: a virtual environment with tools/requirements.txt.
install_python() {
    local requirements
    requirements=$(dirname "${BASH_SOURCE[0]}")/requirements.txt
    cmp -s "$requirements" "$1/requirements.txt" && return
    install python3-venv python3-dev
    echo "Installing with pip, into $1: tools/requirements.txt" >&2
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --requirement "$requirements" >&2
    cp "$requirements" "$1"
}

# install_clickhouse FOLDER: into that virtual environment.
install_clickhouse() {
    [[ $("$1/bin/pip" freeze | grep -cxF "${clickhouse_packages[@]/#/-e}") == "${#clickhouse_packages[@]}" ]] && return
    echo "Installing with pip, into $1: ${clickhouse_packages[*]}" >&2
    "$1/bin/pip" install --quiet --only-binary :all: "${clickhouse_packages[@]}" >&2
}
