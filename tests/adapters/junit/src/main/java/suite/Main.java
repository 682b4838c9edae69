package suite;

import com.grack.nanojson.JsonWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the named classes and methods as a build tool would, and writes each test's failure. */
public final class Main implements TestExecutionListener {
  private final Map<String, String> failures = new ConcurrentHashMap<>();

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    result.getThrowable().filter(any -> !test.isTest()).ifPresent(Throwable::printStackTrace);
    if (test.isTest() && test.getSource().orElseThrow() instanceof MethodSource method) {
      String failure = result.getThrowable().map(Throwable::toString).orElse("");
      failures.merge(method.getMethodName(), failure, String::concat);
    }
  }

  public static void main(String[] names) throws Exception {
    var request = LauncherDiscoveryRequestBuilder.request();
    for (String name : names) {
      request.selectors(
          name.contains("#")
              ? DiscoverySelectors.selectMethod(name)
              : DiscoverySelectors.selectClass(name));
    }
    var main = new Main();
    int status = 0;
    try (var session = LauncherFactory.openSession()) {
      session.getLauncher().execute(request.build(), main);
    } catch (RuntimeException error) {
      error.printStackTrace();
      status = 1;
    }
    Files.writeString(Path.of("results.json"), JsonWriter.string(main.failures));
    System.exit(String.join("", main.failures.values()).isEmpty() ? status : 1);
  }
}
