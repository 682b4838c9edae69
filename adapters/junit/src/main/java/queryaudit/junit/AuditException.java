package queryaudit.junit;

/** Why the adapter cannot do its job. The message says it all, so there is no stack trace. */
final class AuditException extends RuntimeException {
  private static final long serialVersionUID = 1;

  AuditException(String message) {
    super(message, null, true, false);
  }
}
