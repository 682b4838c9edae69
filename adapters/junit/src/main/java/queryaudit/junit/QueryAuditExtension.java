package queryaudit.junit;

import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.BeforeTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Marks the test method alone, so what {@code @BeforeEach} and the like send is not judged. */
public final class QueryAuditExtension
    implements BeforeTestExecutionCallback, AfterTestExecutionCallback, AfterAllCallback {
  @Override
  public void beforeTestExecution(ExtensionContext context) {
    Audit.current().begin(context.getRequiredTestClass(), context.getRequiredTestMethod());
  }

  @Override
  public void afterTestExecution(ExtensionContext context) {
    Audit.current().end(context.getRequiredTestClass());
  }

  @Override
  public void afterAll(ExtensionContext context) {
    Audit.current().endClass(context.getRequiredTestClass());
  }
}
