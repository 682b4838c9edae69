package suite.plain;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.fail;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import queryaudit.junit.QueryAudit;
import queryaudit.junit.QueryAudit.Suppress;

@QueryAudit
class Scenarios {
  @BeforeEach
  @AfterEach
  void fixture() {
    App.send(App.FAULTY);
  }

  @Test
  void sends() {
    CompletableFuture.runAsync(() -> App.send(System.getenv("SQL"))).join();
  }

  @RepeatedTest(2)
  void idle() {}

  @Test
  void loop_fails() throws Exception {
    App.feed();
  }

  @Test
  @QueryAudit(maxSelects = 0)
  void budget_fails() {
    App.send(App.CLEAN);
  }

  @Test
  @QueryAudit(maxCalls = 1)
  void roomy() {
    App.send(App.CLEAN);
  }

  @Test
  @QueryAudit(suppress = @Suppress(rule = "n-plus-one", reason = "it's \"small\"\n\\ é"))
  void suppressed() throws Exception {
    App.feed();
  }

  @Test
  @QueryAudit(suppress = @Suppress(rule = "n-plus-one", reason = ""))
  void reasonless_fails() {}

  @Test
  @QueryAudit(reportOnly = true)
  void report_only() throws Exception {
    App.feed();
  }

  @Test
  @QueryAudit(failOnly = "null-comparison")
  void fail_only() throws Exception {
    App.feed();
  }

  @Test
  @QueryAudit(policy = "policy.toml")
  void policy_fails() {
    App.send(App.CLEAN);
  }

  @Test
  void own_fails() {
    fail("its own failure");
  }

  @Test
  @QueryAudit(toml = "rules.null-comparison.severity = 'warning'")
  void lenient() {
    App.send(App.FAULTY);
  }

  @Test
  @QueryAudit(skip = "it uses another engine")
  void left_out() {
    App.send(App.FAULTY);
  }

  @Test
  void transparent() throws Exception {
    try (var connection = App.POOL.getConnection();
        var statement = connection.createStatement()) {
      assertSame(connection, statement.getConnection());
      assertEquals(connection, connection);
    }
  }

  @Nested
  @QueryAudit(maxCalls = 0)
  class Group {
    @Test
    void group_fails() {
      App.send(App.CLEAN);
    }

    @Test
    @QueryAudit(maxCalls = 1)
    void over_group() {
      App.send(App.CLEAN);
    }
  }

  @Nested
  class PreparedInFixture {
    Connection connection;
    PreparedStatement statement;

    @BeforeEach
    void prepare() throws Exception {
      connection = App.POOL.getConnection();
      statement = connection.prepareStatement(App.FAULTY);
    }

    @AfterEach
    void close() throws Exception {
      connection.close();
    }

    @Test
    void prepared_before_fails() throws Exception {
      statement.execute();
    }
  }

  @Nested
  @Execution(ExecutionMode.CONCURRENT)
  class Together {
    static final CyclicBarrier ALL = new CyclicBarrier(3);

    private void meet() throws Exception {
      ALL.await(60, TimeUnit.SECONDS);
    }

    @Test
    void together_loop_fails() throws Exception {
      meet();
      App.feed();
      meet();
    }

    @Test
    void together_clean() throws Exception {
      meet();
      App.send(App.CLEAN);
      meet();
    }

    @Test
    void together_idle() throws Exception {
      meet();
      meet();
    }
  }
}
