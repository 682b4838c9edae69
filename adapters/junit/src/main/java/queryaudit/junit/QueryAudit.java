package queryaudit.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Audits a test, or those of a class. A Spring test is audited without it, and needs it only for
 * its elements. A method's are laid over its class's, and those over {@code query_audit.toml}.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(QueryAuditExtension.class)
public @interface QueryAudit {
  /** For a budget that is not given. */
  int UNSET = Integer.MIN_VALUE;

  int maxCalls() default UNSET;

  int maxSelects() default UNSET;

  int maxInserts() default UNSET;

  int maxUpdates() default UNSET;

  int maxDeletes() default UNSET;

  Suppress[] suppress() default {};

  /** Findings are reported, and do not fail the test. */
  boolean reportOnly() default false;

  /** Only these rules fail the test. The others are reported. */
  String[] failOnly() default {};

  /** A file of TOML, in the working directory or on the class path. */
  String policy() default "";

  /** Any other TOML, such as {@code rules.n-plus-one.threshold = 10}. */
  String toml() default "";

  /** Why the test is not audited at all, as for one that uses H2. The summary counts such tests. */
  String skip() default "";

  /** As {@code [[suppress]]}: every pattern that is given must match. */
  @Target({})
  @Retention(RetentionPolicy.RUNTIME)
  @interface Suppress {
    String rule() default "";

    String code() default "";

    String table() default "";

    String column() default "";

    String origin() default "";

    String fingerprint() default "";

    String reason();
  }
}
