# shellcheck shell=bash
# What the hardware tier does before and after its tests. Needs common.sh.

# Prints what a bug report should say of this host. It names neither the host nor its addresses.
describe_host() {
  local system library
  system=$(sed -n 's/^PRETTY_NAME="\(.*\)"$/\1/p' /etc/os-release 2>/dev/null) || true
  library=$(PATH=$PATH:/sbin ldconfig -p 2>/dev/null | awk '/libibverbs\.so\.1 / {print $NF; exit}') || true
  if [[ -n $library ]]; then library=$(basename "$(readlink -f "$library")"); fi
  cat <<END
Commit:   $(git -C "${root:?}" describe --always --dirty 2>/dev/null || echo unknown)
System:   ${system:-unknown}, $(uname -srm), $(getconf _NPROCESSORS_ONLN) CPUs
Software: Java $(sed -n 's/^JAVA_VERSION="\(.*\)"$/\1/p' "$JAVA_HOME/release"), ${library:-libibverbs of unknown version}
User:     $( ((EUID == 0)) && echo root || echo not root), ulimit -l $(ulimit -l)
END
}

require_stock_peers() {
  local tool
  for tool in ibv_rc_pingpong ibv_ud_pingpong rping ib_send_bw; do
    has "$tool" || die "the hardware tier needs $tool. Install:
  Debian, Ubuntu  ibverbs-utils rdmacm-utils perftest
  Fedora, RHEL    libibverbs-utils librdmacm-utils perftest"
  done
}

# Prints the summary, given the device's description and the tests' log.
summarize_hardware() {
  local device=$1 log=$2
  echo
  echo "---- rdma-async on hardware: paste this into a bug report ----"
  describe_host
  echo "$device"
  echo "Result:   $(grep -E '^[0-9]+ passed, ' "$log" || echo 'the run did not finish')"
  # The first failures, each with the first line of its error, in which addresses are blanked.
  awk '/^FAIL / && ++count <= 10 {
         sub(/^FAIL +[0-9.]+ s +/, ""); sub(/\(Fabric\) > hardware/, ""); print "FAIL " $0
         getline; print "     " substr($0, 1, 200)
       }
       END { if (count > 10) print "and " count - 10 " more failures" }' "$log" |
    sed -E 's/([0-9]{1,3}\.){3}[0-9]{1,3}|[0-9a-f]*(:[0-9a-f]*){2,7}[0-9a-f]/ADDRESS/g'
  echo "----"
}
