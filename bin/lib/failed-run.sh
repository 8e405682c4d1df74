# shellcheck shell=bash
# Keeps the logs of a run that fails, since the next run overwrites or cleans them away.
# Needs common.sh and $root.

# Sets $logs, a new folder for this run's output, which is deleted if the script succeeds.
start_logs() {
  local folder=${XDG_CACHE_HOME:-$HOME/.cache}/rdma-async/test-logs
  mkdir -p "$folder" 2>/dev/null && [[ -w $folder ]] || folder=${TMPDIR:-/tmp}
  logs=$(mktemp -d "$folder/rdma-async-$(date +%Y%m%d-%H%M%S)-XXXX") ||
    die "cannot make a folder for the logs in $folder"
  touch "$logs/started"
  trap keep_logs_of_failure EXIT
}

# shellcheck disable=SC2317 # Called by a trap.
keep_logs_of_failure() {
  local status=$? file
  if ((status == 0)) || [[ -z $(find "$logs" -type f -size +0) ]]; then
    rm -rf "$logs"
    return
  fi
  # Maven's reports, and what a crashed JVM leaves.
  find "${root:?}" -name .git -prune -o -type f -newer "$logs/started" \
    \( -path '*/target/*-reports/*' -o -name 'hs_err_pid*' \) -print |
    while IFS= read -r file; do
      file=${file#"$root"/}
      mkdir -p "$logs/$(dirname "$file")"
      cp "$root/$file" "$logs/$file"
    done
  say "the logs of this run are in $logs"
}
