package io.rdmaasync.tools.perftest;

import java.util.Arrays;
import java.util.Optional;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.TypeConversionException;

/**
 * The flags of perftest that the measuring commands do not have. Scripts often state defaults, so a
 * flag that asks for what is done anyway is accepted. The others are refused with the reason.
 */
public final class ForeignFlags {
  /** A line for each flag that changes nothing: its names, and the one value that it may have. */
  private static final String ACCEPTED =
      """
      -c --connection = RC
      -A --atomic_type = FETCH_AND_ADD
      -q --qp = 1
      -t --tx-depth = 1
      -l --post_list = 1
      --recv_post_list = 1
      -Q --cq-mod = 1
      --burst_size = 1
      --rate_limit_type = SW
      -F --CPU-freq
      -N --noPeak
      --cpu_util
      --report-both
      --perform_warm_up
      --use_old_post_send
      --no_ddp
      --no_enhanced_reorder
      --disable_pcie_relaxed
      """;

  /** A line for each group of flags. A name that ends in * stands for all that start so. */
  private static final String REASONS =
      """
      -q --qp --qps -t --tx-depth --depth -b --bidirectional --workers: a latency run has one operation in flight, on one queue pair
      -c --connection: these commands measure reliable connections (RC) alone; ud_pingpong has datagrams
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
      -f --margin: a warm-up comes before the measured time; --warmup sets its length
      -C --report-cycles: times come from the system's clock, not from a cycle counter
      -H --report-histogram -U --report-unsorted: --json and --report have the distribution of latencies
      -W --report-counters: the port's error and retry counters are always reported
      -w --limit_bw -y --limit_msgrate: give --min-gbps to a bandwidth command, or --max-p99 to a latency command
      -V --version: run rdma-async --version
      --out_json --out_json_file: give --json, --csv or --report
      --reversed: start the server on the other host instead
      --rate_limit --rate_units --rate_limit_type --burst_size --typical_pkt_size --latency_gap: only the bandwidth commands limit their rate, with --rate_limit, in software and message by message
      --ipv6 --ipv6-addr --source_ip --bind_source_ip: the address of HOST or of --bind picks the GID, and -x overrides that
      --use_cuda* --cuda_* --use_rocm* --use_neuron* --use_hl --use_mlu --use_opencl --mmap* --odp: the library has no GPU memory or on-demand paging, and these commands allocate their own buffers
      --use_hugepages --mr_per_qp --use-null-mr --payload_file_path: these commands allocate and fill their buffers in one way
      --use-srq --inline_recv --write_with_imm --wait_destroy: these commands post plain operations on plain queue pairs
      --aes_* --encrypt_on_tx --sig_before --data_enc_* --kek_path --credentials_path --log_dci_* --log_active_*: the library has none of the vendors' extensions
      --dont_xchg_versions: the ends always tell each other their version and MTU
      --data_validation: give --verify, between two ends of ours
      """;

  private ForeignFlags() {}

  /** Adds the accepted flags that the command lacks. Its help does not list them. */
  public static void addTo(CommandSpec command) {
    for (String line : ACCEPTED.lines().toList()) {
      String[] parts = line.split(" = ", 2);
      String[] names = parts[0].split(" ", -1);
      if (command.findOption(names[0]) == null) {
        var option = OptionSpec.builder(names).hidden(true);
        if (parts.length == 2) {
          option.type(String.class).converters(value -> require(names[0], value, parts[1]));
        }
        command.addOption(option.build());
      }
    }
  }

  private static String require(String flag, String value, String accepted) {
    if (!value.equalsIgnoreCase(accepted)) {
      throw new TypeConversionException(
          "it can only be " + accepted + " here: " + reason(flag).orElseThrow());
    }
    return value;
  }

  /** Says why there is no such flag, if it is one of perftest's. */
  public static Optional<String> whyNot(String flag) {
    return reason(flag).map(reason -> "there is no " + flag + " here: " + reason);
  }

  private static Optional<String> reason(String flag) {
    return REASONS
        .lines()
        .map(line -> line.split(": ", 2))
        .filter(parts -> Arrays.stream(parts[0].split(" ")).anyMatch(name -> matches(name, flag)))
        .map(parts -> parts[1])
        .findFirst();
  }

  private static boolean matches(String name, String flag) {
    return name.endsWith("*")
        ? flag.startsWith(name.substring(0, name.length() - 1))
        : flag.equals(name);
  }
}
