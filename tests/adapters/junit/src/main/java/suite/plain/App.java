package suite.plain;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import queryaudit.junit.Tagging;

final class App {
  static final String CLEAN = "SELECT name FROM authors WHERE id = 1";
  static final String FAULTY = "SELECT id FROM posts WHERE title = NULL";
  static final DataSource POOL = Tagging.wrap(pool());

  private App() {}

  private static DataSource pool() {
    var pool = new HikariDataSource();
    pool.setJdbcUrl(System.getenv("SPRING_DATASOURCE_URL"));
    pool.setUsername(System.getenv("SPRING_DATASOURCE_USERNAME"));
    pool.setPassword(System.getenv("SPRING_DATASOURCE_PASSWORD"));
    pool.setMinimumIdle(0);
    return pool;
  }

  static List<String> send(String sql) {
    List<String> column = new ArrayList<>();
    try (var connection = POOL.getConnection();
        var statement = connection.createStatement();
        var rows = statement.executeQuery(sql)) {
      while (rows.next()) {
        column.add(rows.getString(1));
      }
    } catch (SQLException error) {
      throw new IllegalStateException(error);
    }
    return column;
  }

  static void feed() throws SQLException {
    String sql = "SELECT name FROM authors WHERE id = ?";
    for (String author : send("SELECT author_id FROM posts ORDER BY id LIMIT 10")) {
      try (var connection = POOL.getConnection();
          var statement = connection.prepareStatement(sql)) { // loop
        statement.setInt(1, Integer.parseInt(author));
        statement.execute();
      }
    }
  }
}
