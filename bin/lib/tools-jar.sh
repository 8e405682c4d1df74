# shellcheck shell=bash
# Keeps the tools' jar up to date. Needs common.sh and $root. Keep it fit for bash 3.2.

readonly tools_jar=${root:?}/rdma-examples/target/rdma-async-tools.jar
# Exists from the start of a build until it succeeds, so that half a jar never passes for a whole.
readonly tools_unfinished=$tools_jar.unfinished
readonly tools_lock=$tools_jar.lock

tools_jar_is_fresh() {
  [[ -f $tools_jar && ! -e $tools_unfinished ]] &&
    [[ -z $(find "$root/pom.xml" "$root"/*/pom.xml "$root"/*/src/main -newer "$tools_jar" 2>&1) ]]
}

# Takes a lock that names its owner, since macOS has no flock(1).
lock_with_link() {
  local owner
  until ln -s "$$" "$tools_lock.owner" 2>/dev/null; do
    owner=$(readlink "$tools_lock.owner") || continue
    if ps -p "$owner" >/dev/null; then
      sleep 1
    elif [[ $(readlink "$tools_lock.owner") == "$owner" ]]; then
      rm -f "$tools_lock.owner"
    fi
  done
  trap 'rm -f "$tools_lock.owner"' EXIT
}

# Holds the lock until the calling subshell ends.
lock_tools() {
  if has flock; then
    exec 9>>"$tools_lock"
    flock 9
  else
    lock_with_link
  fi
}

build_tools_jar() (
  local log
  { mkdir -p "${tools_jar%/*}" && : >>"$tools_lock"; } 2>/dev/null ||
    die "cannot build the tools: ${tools_jar%/*} is not writable"
  lock_tools
  if tools_jar_is_fresh; then return; fi

  if [[ -t 2 ]]; then say "building the tools"; fi
  touch "$tools_unfinished"
  # Unlinked and not overwritten, because a running tool still reads classes from it.
  rm -f "$tools_jar"
  log=$(cd "$root" && run_maven -B -q -Dmaven.test.skip=true -pl rdma-examples -am package 2>&1 </dev/null) ||
    die "Maven could not build the tools:"$'\n'"$log"
  # Dated at the build's start, so that an edit made during the build causes another.
  touch -r "$tools_unfinished" "$tools_jar"
  rm "$tools_unfinished"
)

update_tools_jar() { tools_jar_is_fresh || build_tools_jar; }
