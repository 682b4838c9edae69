package queryaudit.junit;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.sql.DataSource;

/** Where a server is. {@code options} are a JDBC URL's, with their question mark. */
record Address(String scheme, String hosts, String options, String user, String password) {
  private static final Pattern URL =
      Pattern.compile(
          "(?<jdbc>jdbc:)?(?<scheme>postgres(?:ql)?|mysql|mariadb)://"
              + "(?:(?<user>[^:@/?]*)(?::(?<password>[^/?]*))?@)?"
              + "(?<hosts>[^/?@]*)(?:/[^?]*)?(?<options>\\?.*)?");

  /** A JDBC URL, or one like {@code postgresql://user:password@host:port}. */
  static Address parse(String url) {
    // The URL is not shown, since it holds a password.
    return read(url, null, null)
        .orElseThrow(
            () ->
                new AuditException(
                    "the server's URL must be JDBC's, or start with postgresql://, mysql:// or"
                        + " mariadb://, with its password percent-encoded"));
  }

  /** Empty for another engine, and for a data source that does not tell. */
  static Optional<Address> of(DataSource source) {
    String user = property(source, "getUsername", "getUser").orElse(null);
    String password = property(source, "getPassword").orElse(null);
    return property(source, "getJdbcUrl", "getUrl").flatMap(url -> read(url, user, password));
  }

  /** JDBC has no getters for these, but pools and drivers agree on a few names. */
  private static Optional<String> property(DataSource source, String... getters) {
    for (String getter : getters) {
      try {
        if (source.getClass().getMethod(getter).invoke(source) instanceof String value) {
          return Optional.of(value);
        }
      } catch (ReflectiveOperationException absent) {
        // It goes by another name, or by none.
      }
    }
    return Optional.empty();
  }

  private static Optional<Address> read(String url, String user, String password) {
    Matcher parts = URL.matcher(url);
    if (!parts.matches()) {
      return Optional.empty();
    }
    String scheme = parts.group("scheme");
    return Optional.of(
        new Address(
            scheme.startsWith("postgres") ? "postgresql" : scheme,
            parts.group("hosts"),
            Optional.ofNullable(parts.group("options")).orElse(""),
            decoded(parts.group("user")).orElse(user),
            decoded(parts.group("password")).orElse(password)));
  }

  private static Optional<String> decoded(String part) {
    return Optional.ofNullable(part)
        .map(text -> URLDecoder.decode(text.replace("+", "%2B"), StandardCharsets.UTF_8));
  }

  boolean isPostgres() {
    return scheme.equals("postgresql");
  }

  Connection connect(String database) throws SQLException {
    var login = new Properties();
    Optional.ofNullable(user).ifPresent(value -> login.put("user", value));
    Optional.ofNullable(password).ifPresent(value -> login.put("password", value));
    String rest = "://" + hosts + "/" + database + options;
    // Either of MySQL's and MariaDB's drivers can talk to both.
    String other = isPostgres() ? scheme : scheme.equals("mysql") ? "mariadb" : "mysql";
    for (String driver : new String[] {scheme, other}) {
      if (hasDriver("jdbc:" + driver + rest)) {
        return DriverManager.getConnection("jdbc:" + driver + rest, login);
      }
    }
    throw new SQLException("the class path has no JDBC driver for " + scheme);
  }

  private static boolean hasDriver(String url) {
    try {
      return DriverManager.getDriver(url) != null;
    } catch (SQLException none) {
      return false;
    }
  }

  @Override
  public String toString() {
    return hosts;
  }
}
