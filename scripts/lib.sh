# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 2

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 2
}

# Looks where the test harness looks: Debian keeps servers off an ordinary user's path.
installed() {
    command -v "$1" >/dev/null || [[ -x /usr/sbin/$1 ]] || compgen -G "/usr/lib/postgresql/*/bin/$1" >/dev/null
}

# need PROGRAM:PACKAGE... installs the Debian package of each program that is missing.
need() {
    local pair packages=() as_root=()
    for pair in "$@"; do
        installed "${pair%%:*}" || packages+=("${pair#*:}")
    done
    ((${#packages[@]})) || return 0

    local advice="install these Debian packages, or their equivalents: ${packages[*]}"
    installed apt-get || die "there is no apt-get here; $advice"
    if ((EUID != 0)); then
        as_root=(sudo)
        [[ -t 0 ]] || as_root+=(--non-interactive)
        "${as_root[@]}" true 2>/dev/null || die "installing needs root or sudo; $advice"
    fi
    say "Installing ${packages[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    # One unreachable source fails the update, though the packages may come from another.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install --yes --no-install-recommends "${packages[@]}" >/dev/null || die "apt-get failed; $advice"
}

# Installs what it takes to build and run both engines.
need_servers() {
    installed cargo || die "Rust is missing; install it with rustup"
    need cc:build-essential redis-server:redis-server initdb:postgresql javac:default-jdk-headless mvn:maven
    local javac
    javac=$(javac -version 2>&1 | sed -n 's/^javac \([0-9]*\).*/\1/p')
    ((javac >= 17)) || die "Flowable needs JDK 17 or later; javac is version $javac"
}

# Installs Chromium, and the npm packages that check and drive the console.
need_browser() {
    need node:nodejs npm:npm
    [[ -n ${TEST_CHROMIUM-} ]] || need chromium:chromium
    local node
    node=$(node --print 'parseInt(process.versions.node)')
    ((node >= 20)) || die "the console's tests need Node.js 20 or later; node is version $node"
    [[ node_modules/.package-lock.json -nt package-lock.json ]] && return 0
    say "Installing npm packages"
    npm ci --ignore-scripts --no-audit --no-fund --loglevel error >&2 || die "npm could not install the packages"
}

# build_flowable VERSION... builds target/flowable/flowable-VERSION.jar, unless it is newer than its sources.
build_flowable() {
    local version jar
    for version in "$@"; do
        jar=target/flowable/flowable-$version.jar
        [[ -f $jar && -z $(find tests/flowable -type f -newer "$jar") ]] && continue
        say "Building Flowable $version"
        rm -rf "target/flowable/$version"
        mvn --batch-mode --quiet --file tests/flowable/pom.xml --activate-profiles "$version" package >&2 ||
            die "Maven could not build Flowable $version"
        mv "target/flowable/$version/flowable-$version.jar" "$jar"
    done
}

# Installs Flowable's own clients for external workers into target/workers.
need_worker_clients() {
    need pip3:python3-pip npm:npm
    [[ -d target/workers/python ]] ||
        pip3 install --quiet --target target/workers/python flowable.external-worker-client==1.0.2 >&2 ||
        die "pip could not install Flowable's Python client"
    [[ -d target/workers/node_modules ]] ||
        npm install --silent --ignore-scripts --prefix target/workers @flowable-oss/external-worker-client@1.0.2 >&2 ||
        die "npm could not install Flowable's JavaScript client"
}
