package queryaudit.junit;

import com.grack.nanojson.JsonStringWriter;
import com.grack.nanojson.JsonWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What is printed and written when the tests have ended. */
final class Summary {
  static final String SWITCHED_OFF = "the JUnit adapter was switched off, so nothing was audited";

  /** A run's file and report, and whether it fails the build. */
  record Outcome(String json, String report, boolean fails) {
    static Outcome incomplete(String problem) {
      return new Outcome(stub(problem).end().done(), "incomplete: " + problem, true);
    }

    static Outcome switchedOff() {
      String json = stub(SWITCHED_OFF).value("switched_off", "JUnit").end().done();
      return new Outcome(json, "WARNING: " + SWITCHED_OFF, false);
    }

    private static JsonStringWriter stub(String problem) {
      return JsonWriter.string()
          .object()
          .value("format", 1)
          .value("verdict", "incomplete")
          .value("problem", problem);
    }
  }

  private Summary() {}

  /** A build that breaks must leave no old file to be taken for its own. */
  static void removeOldFile(Settings settings) {
    if (Files.isRegularFile(settings.runFile())) {
      settings.runFile().toFile().delete();
    }
  }

  /** Returns the reports of the runs that fail the build. */
  static String deliver(List<Outcome> outcomes, int skipped, Settings settings) {
    var failures = new StringBuilder();
    boolean isOurs = settings.outerRun().isEmpty() || !settings.isOn();
    for (int at = 0; at < outcomes.size(); at++) {
      Outcome outcome = outcomes.get(at);
      String report = isOurs ? outcome.report.stripTrailing() + "\n" : "";
      Path file = numbered(settings.runFile(), at + 1);
      System.err.println("\n==== query_audit ====\n" + report + "run file: " + file);
      failures.append(outcome.fails ? report : "");
      try {
        Files.createDirectories(file.getParent());
        Files.writeString(file, outcome.json);
      } catch (IOException error) {
        failures.append("cannot write the run file: ").append(error).append('\n');
      }
    }
    if (skipped > 0) {
      System.err.println("query_audit: tests left out by @QueryAudit(skip): " + skipped);
    }
    return failures.toString();
  }

  /** Classes may each have a server of their own. */
  private static Path numbered(Path file, int number) {
    String name = file.getFileName().toString();
    return file.toAbsolutePath()
        .resolveSibling(number == 1 ? name : name.replaceFirst("(\\.\\w+)?$", "." + number + "$1"));
  }
}
