import java.io.File;
import java.security.KeyStore;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;

/** A certificate for loopback, from the key store that the test has made. */
record Keys(KeyManagerFactory own, TrustManagerFactory trusted) {
  static Keys from(String file) throws Exception {
    char[] password = "password".toCharArray();
    var store = KeyStore.getInstance(new File(file), password);
    var keys =
        new Keys(KeyManagerFactory.getInstance("PKIX"), TrustManagerFactory.getInstance("PKIX"));
    keys.own().init(store, password);
    keys.trusted().init(store);
    return keys;
  }
}
