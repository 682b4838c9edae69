package queryaudit.junit;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Each comes from QUERY_AUDIT_NAME in the environment, or JUnit's parameter query_audit.name. */
record Settings(Function<String, Optional<String>> parameters) {
  private static final Set<String> TRUE = Set.of("true", "1", "on", "yes");
  private static final Set<String> FALSE = Set.of("false", "0", "off", "no");

  Optional<String> text(String name) {
    return variable("QUERY_AUDIT_" + name.toUpperCase(Locale.ROOT))
        .or(() -> parameters.apply("query_audit." + name).map(String::strip))
        .filter(text -> !text.isEmpty());
  }

  private static Optional<String> variable(String name) {
    return Optional.ofNullable(System.getenv(name)).map(String::strip).filter(v -> !v.isEmpty());
  }

  private static boolean isIn(Set<String> words, String text) {
    return words.contains(text.toLowerCase(Locale.ROOT));
  }

  boolean isOn() {
    return text("enabled").filter(text -> isIn(FALSE, text)).isEmpty();
  }

  /** Why no test may run with these settings. */
  Optional<String> refusal() {
    for (String name : List.of("enabled", "allow_off_in_ci")) {
      var wrong = text(name).filter(text -> !isIn(TRUE, text) && !isIn(FALSE, text));
      if (wrong.isPresent()) {
        return Optional.of(name + " must be true or false, not \"" + wrong.get() + "\"");
      }
    }
    boolean isCi = variable("CI").filter(text -> !isIn(FALSE, text)).isPresent();
    boolean isAllowed = text("allow_off_in_ci").filter(text -> isIn(TRUE, text)).isPresent();
    return Optional.of(
            Summary.SWITCHED_OFF + ", and CI is set: QUERY_AUDIT_ALLOW_OFF_IN_CI=true allows that")
        .filter(refusal -> !isOn() && isCi && !isAllowed);
  }

  /** {@code query-audit run} has started this run and loaded its files, and will report it. */
  Optional<String> outerRun() {
    return variable("QUERY_AUDIT_RUN");
  }

  boolean isParallel() {
    return parameters
        .apply("junit.jupiter.execution.parallel.enabled")
        .map(text -> Boolean.parseBoolean(text.strip()))
        .orElse(false);
  }

  String databases() {
    return text("databases").orElse("*");
  }

  List<String> packages() {
    return text("packages").stream().flatMap(text -> Arrays.stream(text.split("[,\\s]+"))).toList();
  }

  Path runFile() {
    return Path.of(text("run_file").orElse("query_audit.run.json"));
  }

  /** Only the usual file may be missing. */
  Source file(String setting, String usual) {
    String name = text(setting).orElse(usual);
    boolean exists = Files.exists(Path.of(name), LinkOption.NOFOLLOW_LINKS);
    return exists || text(setting).isPresent() ? Source.read(name) : new Source(name, "");
  }

  /** A text for the server, and what to call it if the server refuses it. */
  record Source(String name, String text) {
    static Source read(String name) {
      ClassLoader loader = Thread.currentThread().getContextClassLoader();
      try (InputStream resource =
          Files.exists(Path.of(name)) ? null : loader.getResourceAsStream(name)) {
        return new Source(
            name,
            resource == null
                ? Files.readString(Path.of(name))
                : new String(resource.readAllBytes(), StandardCharsets.UTF_8));
      } catch (IOException error) {
        throw new AuditException("cannot read " + name + ": " + error);
      }
    }
  }
}
