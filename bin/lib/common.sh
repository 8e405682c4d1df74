# shellcheck shell=bash
# What every script needs: errors, Debian packages, a JDK and Maven. Keep it fit for bash 3.2.

readonly JDK_VERSION=25

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit "${failure_status:-1}"
}

usage_error() {
  say "$* (see --help)"
  exit 2
}

has() { command -v "$1" >/dev/null 2>&1; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=()
  has dpkg-query || die "this needs Debian, to install: $*"
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) ||
    die "packages are missing. Run as root, or first: sudo apt-get install ${missing[*]}"
  say "installing ${missing[*]}"
  local log
  log=$({
    apt-get -q update
    DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=300 \
      --no-install-recommends install "${missing[@]}"
  } 2>&1 </dev/null) || die "apt-get could not install ${missing[*]}:"$'\n'"$log"
}

# Whether a folder holds a recent enough JDK. Starts no JVM, which would cost seconds in the lab.
is_jdk() {
  local line pattern='^JAVA_VERSION="([0-9]+)'
  [[ -n $1 && -x $1/bin/java && -x $1/bin/javac && -r $1/release ]] || return 1
  while IFS= read -r line || [[ -n $line ]]; do
    if [[ $line =~ $pattern ]]; then
      ((BASH_REMATCH[1] >= JDK_VERSION))
      return
    fi
  done <"$1/release"
  return 1
}

# Prints the home of the java on PATH. One that is a shim, as on macOS, has to be asked.
jdk_on_path() {
  local java home
  java=$(command -v java) || return 0
  home=$(readlink -f "$java" 2>/dev/null) || home=$java
  home=${home%/bin/java}
  if [[ -r $home/release ]]; then
    echo "$home"
  else
    "$java" -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java\.home = //p' || true
  fi
}

# Exports JAVA_HOME and puts it first on PATH, or returns 1.
find_jdk() {
  local home=${JAVA_HOME:-} user=${HOME:-}
  if ! is_jdk "$home"; then
    for home in "$(jdk_on_path)" /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /opt/java/* /opt/*jdk* \
      "${SDKMAN_DIR:-$user/.sdkman}"/candidates/java/* "$user"/.jdks/* \
      "$user"/.asdf/installs/java/* "$user"/.local/share/mise/installs/java/* \
      {"$user",}/Library/Java/JavaVirtualMachines/*/Contents/Home \
      {/opt/homebrew,/usr/local}/opt/openjdk*/libexec/openjdk.jdk/Contents/Home ""; do
      if is_jdk "$home"; then break; fi
    done
  fi
  [[ -n $home ]] || return 1
  [[ $home == /* ]] || home=$PWD/$home
  export JAVA_HOME=$home PATH=$home/bin:$PATH
}

require_jdk() {
  find_jdk || die "found no JDK $JDK_VERSION or later. Install one, or set JAVA_HOME to it:
  Debian 13, Ubuntu  sudo apt-get install openjdk-$JDK_VERSION-jdk-headless
  macOS              brew install openjdk
  anywhere           https://adoptium.net, or with SDKMAN: sdk install java"
}

# Runs the installed Maven, which may have mirror settings, or else the wrapper. Needs $root.
run_maven() {
  if has mvn; then mvn "$@"; else "${root:?}/mvnw" "$@"; fi
}
