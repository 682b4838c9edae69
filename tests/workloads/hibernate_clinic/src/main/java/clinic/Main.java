package clinic;

import com.google.gson.GsonBuilder;
import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.hibernate.SessionFactory;
import org.hibernate.boot.model.naming.CamelCaseToUnderscoresNamingStrategy;
import org.hibernate.cfg.AvailableSettings;
import org.hibernate.cfg.Configuration;

/** A veterinary clinic written with Hibernate. Usage: clinic.Main DATABASE_URL (see README.md). */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) throws SQLException {
    Logger.getLogger("").setLevel(Level.WARNING);
    var verdicts = new LinkedHashMap<String, Scenario.Verdict>();
    try (var pool = pool(URI.create(arguments[0]));
        var marker = pool.getConnection();
        var sessions = sessions(pool)) {
      if (pool.getJdbcUrl().startsWith("jdbc:postgresql")) {
        execute(marker, "CREATE EXTENSION IF NOT EXISTS query_audit");
      }
      sessions.inTransaction(Fixtures::create);
      for (var scenario : Stream.concat(Problems.ALL.stream(), Innocents.ALL.stream()).toList()) {
        execute(marker, "SELECT query_audit.begin_test(?)", scenario.name());
        scenario.play(sessions);
        execute(marker, "SELECT query_audit.end_test()");
        verdicts.put(scenario.name(), scenario.verdict());
      }
    }
    System.out.println(new GsonBuilder().setPrettyPrinting().create().toJson(verdicts));
  }

  private static HikariDataSource pool(URI url) throws SQLException {
    var account = url.getUserInfo().split(":", 2);
    var pool = new HikariDataSource();
    pool.setUsername(account[0]);
    pool.setPassword(account.length > 1 ? account[1] : "");
    pool.setMaximumPoolSize(5);
    var address = "://" + url.getHost() + ":" + url.getPort() + url.getPath();
    if (url.getScheme().startsWith("postgres")) {
      pool.setJdbcUrl("jdbc:postgresql" + address);
      return pool;
    }
    // Each server gets its own driver, from which Hibernate takes the dialect.
    var options = "?useServerPrepStmts=true&allowPublicKeyRetrieval=true";
    try (var probe =
        DriverManager.getConnection(
            "jdbc:mariadb" + address + options, pool.getUsername(), pool.getPassword())) {
      var mariadb = probe.getMetaData().getDatabaseProductName().equals("MariaDB");
      pool.setJdbcUrl((mariadb ? "jdbc:mariadb" : "jdbc:mysql") + address + options);
    }
    return pool;
  }

  private static SessionFactory sessions(HikariDataSource pool) {
    var configuration = new Configuration();
    Stream.of(Owner.class, Pet.class, Vet.class, Specialty.class, Visit.class, Invoice.class)
        .forEach(configuration::addAnnotatedClass);
    configuration.setPhysicalNamingStrategy(new CamelCaseToUnderscoresNamingStrategy());
    configuration.getProperties().put(AvailableSettings.JAKARTA_NON_JTA_DATASOURCE, pool);
    configuration.setProperty(AvailableSettings.HBM2DDL_AUTO, "create-only");
    configuration.setProperty(AvailableSettings.HBM2DDL_HALT_ON_ERROR, true);
    return configuration.buildSessionFactory();
  }

  private static void execute(Connection connection, String sql, String... values)
      throws SQLException {
    try (var statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < values.length; i++) {
        statement.setString(i + 1, values[i]);
      }
      statement.execute();
    }
  }
}
