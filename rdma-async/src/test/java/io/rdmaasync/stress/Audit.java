package io.rdmaasync.stress;

import static org.assertj.core.api.Assertions.assertThat;

import io.rdmaasync.stress.Conversation.Account;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Holds the two ends' accounts of each {@link Conversation} against each other. */
final class Audit {
  private final Map<String, Account> clients = new HashMap<>();
  private final Map<String, Account> servers = new HashMap<>();
  private final Map<String, Integer> endings = new TreeMap<>();
  private long messages;

  synchronized void fromClient(Account account) {
    clients.put(account.id(), account);
    if (!account.end().equals(Account.OPEN) && servers.containsKey(account.id())) {
      settle(account.id());
    }
  }

  synchronized void fromServer(Account account) {
    if (!account.end().equals(Account.OPEN)) {
      servers.put(account.id(), account);
      Account client = clients.get(account.id());
      if (client != null && !client.end().equals(Account.OPEN)) {
        settle(account.id());
      }
    }
  }

  /** Settles those whose client was killed, or gave up as it connected. */
  synchronized void settleTheRest() {
    Set.copyOf(servers.keySet()).forEach(this::settle);
    assertThat(clients.values()).as("connections that were made, but never accepted").isEmpty();
  }

  synchronized int connections() {
    return endings.values().stream().mapToInt(Integer::intValue).sum();
  }

  synchronized long messages() {
    return messages;
  }

  /** Returns how often each kind of cause ended the server's queue pair. */
  synchronized Map<String, Integer> endings() {
    return new TreeMap<>(endings);
  }

  private void settle(String id) {
    Account server = servers.remove(id);
    Account client = clients.remove(id);
    endings.merge(server.end(), 1, Integer::sum);
    messages += server.received();
    if (client == null) {
      return;
    }
    String both = "client " + client + ", server " + server;
    assertThat(server.received()).as(both).isGreaterThanOrEqualTo(client.delivered());
    if (!client.end().equals(Account.OPEN)) {
      messages += client.received();
      assertThat(server.received()).as(both).isLessThanOrEqualTo(client.sent());
      assertThat(client.received()).as(both).isBetween(server.delivered(), server.sent());
    }
    // After an orderly end, a send that failed had no effect.
    if (server.end().equals("PEER_CLOSED") && !client.end().equals(Account.OPEN)) {
      assertThat(client.received()).as(both).isEqualTo(server.delivered());
    }
    if (client.end().equals("PEER_CLOSED")) {
      assertThat(server.received()).as(both).isEqualTo(client.delivered());
    }
  }
}
