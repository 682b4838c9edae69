package queryaudit.junit;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Set;

/**
 * A connection of the adapter's own, to the database {@code query_audit}. The application's pool,
 * transactions and query counters do not see it.
 */
final class Server {
  private static final String OWN_DATABASE = "query_audit";
  private static final String NOT_INSTALLED = "the server does not have query_audit";
  private static final int MYSQL_NO_DATABASE = 1049;
  private static final String POSTGRES_NO_DATABASE = "3D000";
  private static final Set<String> POSTGRES_NO_FUNCTION = Set.of("3F000", "42883");

  /** Another client created the same thing at the same moment. */
  private static final Set<String> POSTGRES_DUPLICATES = Set.of("42P04", "42710", "23505");

  private final Connection connection;

  Server(Address address) throws SQLException {
    connection = open(address);
  }

  private static Connection open(Address address) throws SQLException {
    try {
      return address.connect(OWN_DATABASE);
    } catch (SQLException error) {
      if (error.getErrorCode() == MYSQL_NO_DATABASE) {
        throw new SQLException(NOT_INSTALLED, error);
      }
      if (!POSTGRES_NO_DATABASE.equals(error.getSQLState())) {
        throw error;
      }
    }
    try (Connection other = address.connect("postgres")) {
      String offered = "SELECT name FROM pg_available_extensions WHERE name = 'query_audit'";
      if (text(other, offered).isEmpty()) {
        throw new SQLException(NOT_INSTALLED);
      }
      create(other, "CREATE DATABASE query_audit TEMPLATE template0 ENCODING 'UTF8'");
    }
    return address.connect(OWN_DATABASE);
  }

  private static void create(Connection connection, String sql) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.execute();
    } catch (SQLException error) {
      if (!POSTGRES_DUPLICATES.contains(String.valueOf(error.getSQLState()))) {
        throw error;
      }
    }
  }

  /** Starts the run unless somebody has, and returns when it started. */
  String join(String run) throws SQLException {
    // Tried first, since any other statement would be recorded in a run that has begun.
    try {
      return call("join_run", run);
    } catch (SQLException error) {
      if (!POSTGRES_NO_FUNCTION.contains(String.valueOf(error.getSQLState()))) {
        throw error;
      }
    }
    create(connection, "CREATE EXTENSION IF NOT EXISTS query_audit");
    create(connection, "ALTER EXTENSION query_audit UPDATE");
    return call("join_run", run);
  }

  String call(String function, String... arguments) throws SQLException {
    String marks = String.join(", ", Collections.nCopies(arguments.length, "?"));
    return text(connection, "SELECT query_audit." + function + "(" + marks + ")", arguments);
  }

  /** Calls a function whose last argument is the source's text, which the server may refuse. */
  void load(Settings.Source source, String function, String... before) {
    String[] arguments = Arrays.copyOf(before, before.length + 1);
    arguments[before.length] = source.text();
    try {
      call(function, arguments);
    } catch (SQLException error) {
      throw new AuditException(source.name() + ": " + error.getMessage());
    }
  }

  String runFile() throws SQLException {
    return text(connection, "SELECT json FROM query_audit.run_file ORDER BY part");
  }

  /** The first column of every row, joined. */
  private static String text(Connection connection, String sql, String... arguments)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int at = 0; at < arguments.length; at++) {
        statement.setString(at + 1, arguments[at]);
      }
      var text = new StringBuilder();
      try (ResultSet rows = statement.executeQuery()) {
        while (rows.next()) {
          text.append(rows.getString(1));
        }
      }
      return text.toString();
    }
  }

  void close() {
    try {
      connection.close();
    } catch (SQLException gone) {
      // The server has stopped, which is as good.
    }
  }
}
