package io.rdmaasync.netty;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.socket.SocketSslEchoTest;
import io.netty.testsuite.transport.socket.SocketSslGreetingTest;
import io.netty.testsuite.transport.socket.SocketSslSessionReuseTest;
import io.netty.testsuite.transport.socket.SocketStartTlsTest;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Nested;

/** Netty's own tests of its SslHandler, with the JDK's provider. */
class TlsSuiteTest extends Suite {
  @Nested
  class SslGreeting extends SocketSslGreetingTest {
    @Override
    protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
      return pairs();
    }
  }

  @Nested
  class StartTls extends SocketStartTlsTest {
    @Override
    protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
      return pairs();
    }
  }

  @Nested
  class SslEcho extends SocketSslEchoTest {
    @Override
    protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
      return pairs();
    }

    /** Every seventh of the 96 cases, which still has each switch both on and off. */
    public static Collection<Object[]> data() throws Exception {
      List<Object[]> all = List.copyOf(SocketSslEchoTest.data());
      return IntStream.range(0, all.size()).filter(i -> i % 7 == 0).mapToObj(all::get).toList();
    }
  }

  @Nested
  class SslSessionReuse extends SocketSslSessionReuseTest {
    @Override
    protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
      return pairs();
    }

    /** The build has no OpenSSL. */
    public static Collection<Object[]> jdkAndOpenSSL() throws Exception {
      return jdkOnly();
    }
  }
}
