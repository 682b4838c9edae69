package queryaudit.junit;

import java.lang.StackWalker.StackFrame;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the line of the application that is sending a statement. */
final class Origins {
  private static final StackWalker STACK =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
  private static final Pattern LAMBDA = Pattern.compile("^lambda\\$|\\$.*");
  private static final List<String> SOURCE_ROOTS =
      List.of("src/main/java/", "src/test/java/", "src/main/kotlin/", "src/test/kotlin/");

  private record Place(Class<?> type, String method, int line) {}

  private final Map<Place, String> tags = new ConcurrentHashMap<>();
  private final Map<Class<?>, Boolean> own = new ConcurrentHashMap<>();
  private final List<String> packages;

  Origins(List<String> packages) {
    this.packages = packages;
  }

  /** The tags of the innermost frame of the application. Generated proxies have no line. */
  Optional<String> current() {
    return STACK
        .walk(
            frames ->
                frames
                    .filter(frame -> own.computeIfAbsent(frame.getDeclaringClass(), this::isOwn))
                    .filter(frame -> frame.getLineNumber() > 0 && frame.getFileName() != null)
                    .findFirst())
        .map(this::tagsOf);
  }

  /** A build runs the project's own classes from folders, and its libraries from jars. */
  private boolean isOwn(Class<?> type) {
    if (type.getPackageName().equals(Origins.class.getPackageName())) {
      return false;
    }
    if (!packages.isEmpty()) {
      return packages.stream().anyMatch(name -> type.getName().startsWith(name + "."));
    }
    CodeSource source = type.getProtectionDomain().getCodeSource();
    return source != null
        && source.getLocation() != null
        && source.getLocation().getProtocol().equals("file")
        && source.getLocation().getPath().endsWith("/");
  }

  private String tagsOf(StackFrame frame) {
    return tags.computeIfAbsent(
        new Place(frame.getDeclaringClass(), frame.getMethodName(), frame.getLineNumber()),
        place -> {
          String path = inPackage(place.type, frame.getFileName());
          String function =
              shortName(place.type) + "." + LAMBDA.matcher(place.method).replaceAll("");
          return String.join(
              ",",
              tag("file", inSources(path).orElse(path)),
              tag("function", function),
              tag("line", Integer.toString(place.line)));
        });
  }

  static String tag(String key, String value) {
    String encoded = URLEncoder.encode(value, StandardCharsets.UTF_8);
    return key + "='" + encoded.replace("+", "%20").replace("*", "%2A") + "'";
  }

  /** As in {@code src/test/java/shop/FeedTest.java::FeedTest}, or else the class's full name. */
  static String nameOf(Class<?> testClass) {
    String stem = inPackage(testClass, shortName(testClass.getNestHost()));
    return Stream.of(".java", ".kt")
        .flatMap(extension -> inSources(stem + extension).stream())
        .findFirst()
        .map(file -> file + "::" + shortName(testClass))
        .orElse(testClass.getName());
  }

  private static String shortName(Class<?> type) {
    return type.getName().substring(type.getName().lastIndexOf('.') + 1).replace('$', '.');
  }

  private static String inPackage(Class<?> type, String file) {
    String folder = type.getPackageName().replace('.', '/');
    return folder.isEmpty() ? file : folder + "/" + file;
  }

  private static Optional<String> inSources(String path) {
    return SOURCE_ROOTS.stream()
        .map(root -> root + path)
        .filter(file -> Files.exists(Path.of(file)))
        .findFirst();
  }
}
