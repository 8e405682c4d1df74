package io.rdmaasync.tools.perftest;

import java.util.Arrays;
import java.util.Optional;

/** The flags of perftest that the measuring commands do not have, and why. */
public final class UnsupportedFlags {
  /** A line for each group of flags. A name that ends in * stands for all that start so. */
  private static final String REASONS =
      """
      -q --qp --qps -t --tx-depth --depth -b --bidirectional --workers: a latency run has one operation in flight, on one queue pair
      -c --connection: these commands measure reliable connections (RC) alone, so leave it out; ud_pingpong has datagrams
      -g --mcg -M --MGID: the library has no multicast
      -A --atomic_type: the atomic commands measure fetch-and-add alone
      -r --rx-depth --recv_post_list: receives are posted ahead as the run needs; --queue-depth sets a bandwidth run's queues
      -l --post_list -Q --cq-mod: every operation has a future and a completion of its own; --depth keeps more in flight
      -o --outs: the reads and atomics on the wire at once are the library's default, or fewer if a device takes fewer
      -e --events -X --vector: the poller spins while completions keep coming, and then sleeps by itself
      -u --qp-timeout --retry_count -L --hop_limit --pkey_index --dlid --flow_label --force-link: the path takes --mtu, --sl and --tclass, and the library's defaults otherwise
      -T --tos: give --tclass, which works with and without -R
      -z --comm_rdma_cm --com_rdma_cm: give -R, which makes all connections through rdma_cm
      -O --dualport --report-per-port: a run uses one port; load --pair uses several
      -f --margin --perform_warm_up: a warm-up comes before the measured time; --warmup sets its length
      -N --noPeak: no peak is computed, so leave it out; --json has the rate over time
      -C --report-cycles: times come from the system's clock, not from a cycle counter
      -H --report-histogram -U --report-unsorted: --json and --report have the distribution of latencies
      -W --report-counters: the port's error and retry counters are always reported
      -w --limit_bw -y --limit_msgrate: give --min-gbps to a bandwidth command, or --max-p99 to a latency command
      -V --version: run rdma-async --version
      --out_json --out_json_file --output: give --json, --csv or --report
      --cpu_util: the CPU's load is always reported
      --report-both: a bidirectional run always gives each direction
      --run_infinitely: give a long --duration and end it with Ctrl-C; --forever keeps a server up
      --reversed: start the server on the other host instead
      --rate_* --burst_size --typical_pkt_size --latency_gap: these commands have no rate limiter; rperf has one
      --ipv6 --ipv6-addr --source_ip --bind_source_ip: the address of HOST or of --bind picks the GID, and -x overrides that
      --use_cuda* --cuda_* --use_rocm* --use_neuron* --use_hl --use_mlu --use_opencl --mmap* --odp: the library has no GPU memory or on-demand paging, and these commands allocate their own buffers
      --use_hugepages --mr_per_qp --use-null-mr --disable_pcie_relaxed --payload_file_path: these commands allocate and fill their buffers in one way
      --use-srq --inline_recv --write_with_imm --use_old_post_send --wait_destroy: these commands post plain operations on plain queue pairs
      --aes_* --encrypt_on_tx --sig_before --data_enc_* --kek_path --credentials_path --log_dci_* --log_active_*: the library has none of the vendors' extensions
      --dont_xchg_versions: the ends always tell each other their version and MTU
      --data_validation: give --verify, between two ends of ours
      """;

  private UnsupportedFlags() {}

  /** Says why there is no such flag, if it is one of those. */
  public static Optional<String> whyNot(String flag) {
    return REASONS
        .lines()
        .map(line -> line.split(": ", 2))
        .filter(parts -> Arrays.stream(parts[0].split(" ")).anyMatch(name -> matches(name, flag)))
        .map(parts -> "there is no " + flag + " here: " + parts[1])
        .findFirst();
  }

  private static boolean matches(String name, String flag) {
    return name.endsWith("*")
        ? flag.startsWith(name.substring(0, name.length() - 1))
        : flag.equals(name);
  }
}
