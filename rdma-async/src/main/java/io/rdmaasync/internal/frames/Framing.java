package io.rdmaasync.internal.frames;

import io.rdmaasync.RdmaException;
import io.rdmaasync.RdmaException.Kind;

/** What a connection's frames carry. Its {@link Greeting} says so, and both ends must agree. */
enum Framing {
  MESSAGES("message channel", "withMessageChannel", 0x52414d43 /* RAMC */, 4),
  BYTES("byte stream", "withByteStream", 0x52414d53 /* RAMS */, 3);

  /** The name of the option that asks for it. */
  final String option;

  final int magic;
  final int version;

  private final String description;

  Framing(String description, String option, int magic, int version) {
    this.description = description;
    this.option = option;
    this.magic = magic;
    this.version = version;
  }

  RdmaException malformed(String what) {
    return new RdmaException(Kind.PROTOCOL, "the peer broke the " + this + "'s format: " + what);
  }

  /** Explains a first message that is not this kind's greeting, but starts with these bytes. */
  RdmaException wrongGreeting(int firstBytes) {
    for (Framing other : values()) {
      if (other != this && other.magic == firstBytes) {
        return new RdmaException(
            Kind.PROTOCOL,
            "the peer has a %s, and this end a %s; connect both ends %s or both %s"
                .formatted(other, this, other.option, option));
      }
    }
    return new RdmaException(
        Kind.PROTOCOL,
        "the peer's first message is not a %s's greeting; connect both ends %s"
            .formatted(this, option));
  }

  @Override
  public String toString() {
    return description;
  }
}
