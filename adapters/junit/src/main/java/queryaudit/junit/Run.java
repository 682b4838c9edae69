package queryaudit.junit;

import com.grack.nanojson.JsonObject;
import com.grack.nanojson.JsonParser;
import com.grack.nanojson.JsonParserException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import queryaudit.junit.Settings.Source;
import queryaudit.junit.Summary.Outcome;

/** The run on one server. */
final class Run {
  private static final String NEEDS =
      "The server needs query_audit, which its images, `query-audit install` and `query-audit run`"
          + " provide. The account must be an administrator, or have the role query_audit_admin.";

  private final Address address;
  private final String databases;

  /** One for each worker, since a connection keeps one test open. */
  private final Map<String, Server> servers = new ConcurrentHashMap<>();

  private Server own;
  private String startedAt;

  /** Why it could not start. Every test fails with it. */
  private String problem;

  /** Null if a test has begun since it was read. */
  private volatile Outcome outcome;

  Run(Address address, String name, Settings settings) {
    this.address = address;
    this.databases = settings.databases();
    try {
      Source config = settings.file("config", "query_audit.toml");
      Source baseline = settings.file("baseline", "query_audit.baseline.json");
      own = new Server(address);
      startedAt = own.join(settings.outerRun().orElse(name));
      if (settings.outerRun().isEmpty()) {
        // An empty text removes what an earlier run left.
        own.load(config, "configure_in", "*");
        own.load(baseline, "set_baseline");
      }
    } catch (SQLException error) {
      problem = "cannot start a run on " + address + ": " + error.getMessage() + "\n" + NEEDS;
    } catch (AuditException error) {
      problem = error.getMessage();
    }
  }

  void begin(String worker, String test) {
    if (problem != null) {
      throw new AuditException(problem);
    }
    outcome = null;
    try {
      if (!servers.containsKey(worker)) {
        servers.put(worker, new Server(address));
      }
      servers.get(worker).call("begin_worker_test_in", databases, worker, test);
    } catch (SQLException error) {
      throw new AuditException("cannot begin the test: " + error.getMessage());
    }
  }

  void configure(String worker, List<Source> layers) {
    layers.forEach(layer -> servers.get(worker).load(layer, "configure_test_in", databases));
  }

  /** What {@code end_test} answers. */
  JsonObject end(String worker) {
    try {
      return JsonParser.object().from(servers.get(worker).call("end_test_in", databases));
    } catch (SQLException | JsonParserException error) {
      throw new AuditException("cannot end the test: " + error.getMessage());
    } finally {
      outcome = null;
    }
  }

  synchronized Outcome read() {
    Outcome known = outcome;
    if (known == null) {
      known = problem == null ? fetch() : Outcome.incomplete(problem);
      outcome = known;
    }
    return known;
  }

  private Outcome fetch() {
    try {
      // In this order, no moment is left in which the run could change unseen.
      String report = own.call("run_report");
      String json = own.runFile();
      JsonObject run = JsonParser.object().from(json);
      if (!startedAt.equals(run.getString("started_at"))) {
        return Outcome.incomplete(
            "another client started the run \""
                + run.getString("run")
                + "\" meanwhile; JVMs that share a server can share one under `query-audit run`");
      }
      boolean isClean = run.getString("verdict").equals("clean");
      return new Outcome(json, report, !isClean && !run.getString("fail_on").equals("never"));
    } catch (SQLException | JsonParserException error) {
      return Outcome.incomplete("cannot read the run: " + error.getMessage());
    }
  }

  void close() {
    servers.values().forEach(Server::close);
    if (own != null) {
      own.close();
    }
  }
}
