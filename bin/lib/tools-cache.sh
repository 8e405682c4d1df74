# shellcheck shell=bash
# Keeps the JDK's ahead-of-time cache of the tools: the classes that a short run uses, already
# loaded and linked. Needs tools-jar.sh and a JDK. Keep it fit for bash 3.2.

readonly tools_cache=${tools_jar:?}.aot
# Names the jar and the JDK of the last training, and has that jar's date. It is written even if the
# training fails, so that no later command waits for the same failure.
readonly tools_cache_stamp=$tools_cache.stamp
# A cache that the JVM refuses only costs time, so that is not logged. Adapters are machine code for
# this processor, and hosts with other processors may share the checkout. The training's method
# profiles are left out, because with them a run often takes longer to reach its full rate.
readonly tools_cache_flags=('-Xlog:aot*=off,cds*=off' -XX:+IgnoreUnrecognizedVMOptions
  -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching -XX:-AOTReplayTraining)

tools_cache_key() { printf '%s\n%s\n' "$tools_jar" "$(<"$JAVA_HOME/release")"; }

# The JVM cannot be left to check this: JDK 25 runs the cached classes even if the jar has changed.
tools_are_trained() {
  [[ -r $tools_cache_stamp && ! $tools_jar -nt $tools_cache_stamp &&
    ! $tools_jar -ot $tools_cache_stamp && $(<"$tools_cache_stamp") == "$(tools_cache_key)" ]]
}

train_tools() (
  local new=$tools_cache.new java=("$JAVA_HOME/bin/java" "${tools_cache_flags[@]}")
  { : >>"${tools_lock:?}" && [[ -w ${tools_jar%/*} ]]; } 2>/dev/null || return 0
  lock_tools
  if tools_are_trained; then return; fi

  if [[ -t 2 ]]; then say "training the JVM on the tools, so that they start sooner"; fi
  exec >/dev/null 2>&1 </dev/null
  rm -f "$tools_cache_stamp" "$tools_cache" "$new" "$new".*
  tools_cache_key >"$new.stamp" && touch -r "$tools_jar" "$new.stamp" || return 0
  java+=("-XX:AOTConfiguration=$new.config")
  "${java[@]}" -XX:AOTMode=record -jar "$tools_jar" \
    send_bw --device soft --size 64,2MiB --warmup 0.1 --duration 0.1 &&
    "${java[@]}" -XX:AOTMode=create "-XX:AOTCache=$new" -jar "$tools_jar" &&
    mv -f "$new" "$tools_cache"
  mv -f "$new.stamp" "$tools_cache_stamp"
  rm -f "$new" "$new.config"
)

# Makes the cache if needed, and returns whether to use it. Some JVM options refuse to start beside
# a cache, so a JVM that is given any runs without it.
prepare_tools_cache() {
  [[ -z ${JAVA_OPTS:-}${JDK_JAVA_OPTIONS:-}${JAVA_TOOL_OPTIONS:-}${_JAVA_OPTIONS:-} ]] || return 1
  tools_are_trained || train_tools
  tools_are_trained && [[ -r $tools_cache ]]
}
