package queryaudit.junit;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.platform.commons.support.AnnotationSupport;
import queryaudit.junit.QueryAudit.Suppress;
import queryaudit.junit.Settings.Source;

/** Reads a test's annotations. {@link QueryAudit} becomes TOML, which the server checks. */
final class Annotations {
  private static final Pattern NEEDS_ESCAPE = Pattern.compile("[\"\\\\\\p{Cntrl}]");

  private Annotations() {}

  /** The outermost class's first, and the method's last. */
  static List<QueryAudit> of(Class<?> testClass, Method method) {
    List<QueryAudit> found = new ArrayList<>();
    AnnotationSupport.findAnnotation(method, QueryAudit.class).ifPresent(found::add);
    for (Class<?> type = testClass; type != null; type = outer(type)) {
      AnnotationSupport.findAnnotation(type, QueryAudit.class).ifPresent(own -> found.add(0, own));
    }
    return found;
  }

  private static Class<?> outer(Class<?> type) {
    return Modifier.isStatic(type.getModifiers()) ? null : type.getEnclosingClass();
  }

  /** Whether Testcontainers stops a container after the class, or else after each of its tests. */
  static boolean hasContainer(Class<?> testClass, boolean isStatic) {
    return Stream.<Class<?>>iterate(testClass, type -> type != null, Class::getSuperclass)
        .flatMap(type -> Arrays.stream(type.getDeclaredFields()))
        .filter(field -> Modifier.isStatic(field.getModifiers()) == isStatic)
        .map(Field::getAnnotations)
        .flatMap(Arrays::stream)
        .anyMatch(annotation -> annotation.annotationType().getSimpleName().equals("Container"));
  }

  static List<Source> layers(List<QueryAudit> annotations) {
    List<Source> layers = new ArrayList<>();
    for (QueryAudit own : annotations) {
      if (!own.policy().isEmpty()) {
        layers.add(Source.read(own.policy()));
      }
      Stream.of(own.toml(), toml(own))
          .filter(text -> !text.isEmpty())
          .forEach(text -> layers.add(new Source("@QueryAudit", text)));
    }
    return layers;
  }

  private static String toml(QueryAudit own) {
    var toml = new StringBuilder(own.reportOnly() ? "fail_on = \"never\"\n" : "");
    if (own.failOnly().length > 0) {
      toml.append(
          Arrays.stream(own.failOnly())
              .map(Annotations::quoted)
              .collect(Collectors.joining(", ", "fail_only = [", "]\n")));
    }
    String limits =
        limit("max_calls", own.maxCalls())
            + limit("max_selects", own.maxSelects())
            + limit("max_inserts", own.maxInserts())
            + limit("max_updates", own.maxUpdates())
            + limit("max_deletes", own.maxDeletes());
    toml.append(limits.isEmpty() ? "" : "[[budget]]\n" + limits);
    for (Suppress suppress : own.suppress()) {
      toml.append("[[suppress]]\n")
          .append(text("rule", suppress.rule()))
          .append(text("code", suppress.code()))
          .append(text("table", suppress.table()))
          .append(text("column", suppress.column()))
          .append(text("origin", suppress.origin()))
          .append(text("fingerprint", suppress.fingerprint()))
          .append(text("reason", suppress.reason()));
    }
    return toml.toString();
  }

  private static String limit(String key, int most) {
    return most == QueryAudit.UNSET ? "" : key + " = " + most + "\n";
  }

  private static String text(String key, String value) {
    return value.isEmpty() ? "" : key + " = " + quoted(value) + "\n";
  }

  private static String quoted(String text) {
    var escapes = NEEDS_ESCAPE.matcher(text);
    return '"' + escapes.replaceAll(c -> "\\\\u%04x".formatted((int) c.group().charAt(0))) + '"';
  }
}
