# shellcheck shell=bash
# Builds the stand-in libibverbs. Needs common.sh and $root.

# A process with this folder as its LD_LIBRARY_PATH gets the stand-in.
readonly standin_folder=${root:?}/rdma-async/target/standin
# With this one on that path too, it also gets the stand-in's rdma_cm.
readonly standin_cm_folder=$standin_folder/cm

require_c_headers() {
  "${CC:-cc}" -E -include infiniband/verbs.h -include rdma/rdma_cma.h -x c /dev/null >/dev/null 2>&1 ||
    die "this needs a C compiler and the verbs headers. On Debian:
  sudo apt-get install gcc libc6-dev libibverbs-dev librdmacm-dev"
}

build_standin() {
  require_c_headers
  mkdir -p "$standin_cm_folder"
  "${CC:-cc}" -O2 -shared -fPIC -pthread -Wall -Werror -Wl,-soname,libibverbs.so.1 \
    -o "$standin_folder/libibverbs.so.1" "$root"/rdma-async/src/test/c/standin/*.c ||
    die "could not compile the stand-in libibverbs"
  ln -sf ../libibverbs.so.1 "$standin_cm_folder/librdmacm.so.1"
}
