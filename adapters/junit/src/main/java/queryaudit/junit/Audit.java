package queryaudit.junit;

import com.grack.nanojson.JsonObject;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import javax.sql.DataSource;
import queryaudit.junit.Summary.Outcome;

/** The audit of one launcher session: its runs, and the test that each of its workers has open. */
final class Audit {
  private static final String NO_SERVER =
      "no PostgreSQL, MySQL or MariaDB server is known for this test: set QUERY_AUDIT_URL, pass its"
          + " data source to Tagging.wrap, or leave it out with @QueryAudit(skip = \"why\")";

  private static volatile Audit current;

  private final Settings settings;
  private final boolean isOn;
  private final Origins origins;
  private final String runName = "JUnit " + newId();

  /** By host and port. */
  private final Map<String, Run> runs = new LinkedHashMap<>();

  /** Null if tests run in parallel. Otherwise every thread's statements are its. */
  private final Worker onlyWorker;

  private final ThreadLocal<Worker> workers = new ThreadLocal<>();
  private final AtomicInteger skipped = new AtomicInteger();
  private volatile Address lastMet;
  private volatile boolean hasFailure;

  /** Runs one test after another. */
  private static final class Worker {
    final String id = newId();
    String turn = "";
    Collection<DataSource> dataSources = List.of();

    /** Spring's listener and JUnit's extension may both ask, and only the first is heeded. */
    boolean hasBegun;

    Run open;
  }

  private Audit(Settings settings) {
    this.settings = settings;
    isOn = settings.isOn();
    origins = new Origins(settings.packages());
    onlyWorker = settings.isParallel() ? null : new Worker();
    Summary.removeOldFile(settings);
  }

  private static String newId() {
    return UUID.randomUUID().toString().substring(24);
  }

  /** A session may execute several test plans, as when each class is handed over alone. */
  static synchronized Audit open(Function<String, Optional<String>> parameters) {
    if (current == null) {
      current = new Audit(new Settings(parameters));
    }
    return current;
  }

  static Audit current() {
    Audit audit = current;
    return audit != null ? audit : open(name -> Optional.ofNullable(System.getProperty(name)));
  }

  boolean isOn() {
    return isOn;
  }

  private Worker worker() {
    if (onlyWorker == null && workers.get() == null) {
      workers.set(new Worker());
    }
    return onlyWorker == null ? workers.get() : onlyWorker;
  }

  /** JUnit starts a class or a test on this thread. */
  void enter(String turn) {
    Worker worker = worker();
    worker.turn = turn;
    worker.dataSources = List.of();
    worker.hasBegun = false;
  }

  /** The coming test's data sources. */
  void use(Collection<DataSource> dataSources) {
    worker().dataSources = dataSources;
  }

  /** Starts the run before the application can migrate. */
  void meet(DataSource source) {
    if (isOn) {
      named().or(() -> Address.of(source)).ifPresent(address -> runOn(lastMet = address));
    }
  }

  private Optional<Address> named() {
    return settings.text("url").map(Address::parse);
  }

  private synchronized Run runOn(Address address) {
    return runs.computeIfAbsent(address.hosts(), hosts -> new Run(address, runName, settings));
  }

  /**
   * The comment leads, where drivers expect one. JDBC's {@code {call}} must lead itself, and a data
   * source may wrap another.
   */
  String tagged(String sql) {
    if (sql.stripLeading().startsWith("{") || sql.startsWith("/*query_audit:1,")) {
      return sql;
    }
    // Among parallel tests, another thread's statement names no worker: the server will not guess.
    Worker worker = onlyWorker == null ? workers.get() : onlyWorker;
    String tags =
        worker == null
            ? origins
                .current()
                .orElseGet(() -> Origins.tag("function", Thread.currentThread().getName()))
            : origins.current().map(origin -> origin + ",").orElse("")
                + ("test='worker:" + worker.id + "'");
    return "/*query_audit:1," + tags + "*/ " + sql;
  }

  void begin(Class<?> testClass, Method method) {
    Worker worker = worker();
    if (worker.hasBegun) {
      return;
    }
    worker.hasBegun = true;
    List<QueryAudit> annotations = Annotations.of(testClass, method);
    if (!isOn) {
      return;
    }
    if (annotations.stream().anyMatch(own -> !own.skip().isBlank())) {
      skipped.incrementAndGet();
      return;
    }
    Optional<Address> own =
        worker.dataSources.isEmpty()
            ? Optional.ofNullable(lastMet)
            : worker.dataSources.stream().flatMap(each -> Address.of(each).stream()).findFirst();
    Run run = runOn(named().or(() -> own).orElseThrow(() -> new AuditException(NO_SERVER)));
    run.begin(worker.id, Origins.nameOf(testClass) + "." + method.getName() + worker.turn);
    worker.open = run;
    run.configure(worker.id, Annotations.layers(annotations));
  }

  void end(Class<?> testClass) {
    Worker worker = worker();
    Run run = worker.open;
    if (run == null) {
      return;
    }
    worker.open = null;
    JsonObject result = run.end(worker.id);
    if (Annotations.hasContainer(testClass, false)) {
      run.read();
    }
    if (!result.getString("verdict").equals("clean")) {
      var failure = new AssertionError("\n" + result.getString("report"));
      failure.setStackTrace(new StackTraceElement[0]);
      throw failure;
    }
  }

  void endClass(Class<?> testClass) {
    if (Annotations.hasContainer(testClass, true)) {
      beforeServersStop();
    }
  }

  void noteFailure() {
    hasFailure = true;
  }

  static void beforeServersStop() {
    Optional.ofNullable(current).ifPresent(Audit::read);
  }

  private synchronized List<Outcome> read() {
    return isOn ? runs.values().stream().map(Run::read).toList() : List.of(Outcome.switchedOff());
  }

  /** Fails the build for what failed no test, such as a migration or a run with no call. */
  static synchronized void close() {
    Audit audit = current;
    if (audit == null) {
      return;
    }
    current = null;
    String failures = Summary.deliver(audit.read(), audit.skipped.get(), audit.settings);
    audit.runs.values().forEach(Run::close);
    String problem = audit.settings.refusal().orElse(audit.hasFailure ? "" : failures);
    if (!problem.isEmpty()) {
      throw new AuditException("query_audit: " + problem);
    }
  }
}
