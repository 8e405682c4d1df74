import java.util.List;
import org.apache.arrow.flight.AsyncPutListener;
import org.apache.arrow.flight.BackpressureStrategy;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightDescriptor;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.PutResult;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * An Arrow Flight server and its client. Arguments: {@code server}, {@code client PORT} or {@code
 * turns PORT}. For the benchmark's turns the batches are all the same, and are only counted.
 */
public final class FlightCases {
  private static final int ROWS = 128 << 10;
  private static final int BATCHES = 64;
  private static final BufferAllocator MEMORY = new RootAllocator();
  private static final Ticket CHECKED = new Ticket(new byte[] {1});
  private static final Ticket UNCHECKED = new Ticket(new byte[] {0});

  private FlightCases() {}

  public static void main(String[] args) {
    Program.run(
        () -> {
          int port = args.length > 1 ? Integer.parseInt(args[1]) : 0;
          var location = Location.forGrpcInsecure(Program.HOST, port);
          if (args[0].equals("server")) {
            var server = FlightServer.builder(MEMORY, location, new Producer()).build();
            Program.serve(server.start().getPort());
            return;
          }
          FlightClient client = FlightClient.builder(MEMORY, location).build();
          if (args[0].equals("turns")) {
            Program.takeTurns(() -> get(client, UNCHECKED));
          } else {
            Counters.report("DoGet", () -> get(client, CHECKED));
            Counters.report("DoPut", () -> put(client));
          }
        });
  }

  private static long get(FlightClient client, Ticket ticket) throws Exception {
    try (FlightStream stream = client.getStream(ticket)) {
      return read(stream, ticket.equals(CHECKED));
    }
  }

  private static long put(FlightClient client) {
    try (VectorSchemaRoot batch = newBatch()) {
      var upload = client.startPut(FlightDescriptor.path("rows"), batch, new AsyncPutListener());
      for (int i = 0; i < BATCHES; i++) {
        fill(batch, i);
        upload.putNext();
      }
      upload.completed();
      upload.getResult(); // throws what the server's check threw
      return (long) BATCHES * ROWS * Long.BYTES;
    }
  }

  private static VectorSchemaRoot newBatch() {
    var column = new BigIntVector("value", MEMORY);
    column.allocateNew(ROWS);
    return new VectorSchemaRoot(List.of(column.getField()), List.of(column));
  }

  private static long value(long batch, int row) {
    return (batch * ROWS + row) * 0x9E3779B97F4A7C15L;
  }

  private static void fill(VectorSchemaRoot batch, int number) {
    var column = (BigIntVector) batch.getVector(0);
    for (int row = 0; row < ROWS; row++) {
      column.set(row, value(number, row));
    }
    batch.setRowCount(ROWS);
  }

  private static long read(FlightStream stream, boolean checks) {
    long rows = 0;
    while (stream.next()) {
      var column = (BigIntVector) stream.getRoot().getVector(0);
      for (int row = 0; checks && row < ROWS; row++) {
        if (column.get(row) != value(rows / ROWS, row)) {
          throw new IllegalStateException("row " + (rows + row) + " differs");
        }
      }
      rows += column.getValueCount();
    }
    if (rows != (long) BATCHES * ROWS) {
      throw new IllegalStateException("only " + rows + " rows arrived");
    }
    return rows * Long.BYTES;
  }

  private static final class Producer extends NoOpFlightProducer {
    @Override
    public void getStream(CallContext context, Ticket ticket, ServerStreamListener out) {
      var pace = new BackpressureStrategy.CallbackBackpressureStrategy();
      pace.register(out);
      // gRPC says that the client is ready only after this method has returned.
      Thread.ofPlatform()
          .start(
              () -> {
                try (VectorSchemaRoot batch = newBatch()) {
                  out.start(batch);
                  for (int i = 0; i < BATCHES; i++) {
                    if (i == 0 || ticket.equals(CHECKED)) {
                      fill(batch, i);
                    }
                    pace.waitForListener(60_000);
                    out.putNext();
                  }
                  out.completed();
                }
              });
    }

    @Override
    public Runnable acceptPut(
        CallContext context, FlightStream stream, StreamListener<PutResult> out) {
      return () -> {
        read(stream, true);
        out.onCompleted();
      };
    }
  }
}
