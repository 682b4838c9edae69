package queryaudit.junit;

import java.util.Collection;
import java.util.List;
import javax.sql.DataSource;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.test.context.TestContext;
import org.springframework.test.context.TestExecutionListener;

/** Audits every Spring test whose context has a data source. Spring finds it by itself. */
public final class SpringListener implements TestExecutionListener {
  @Override
  public void beforeTestMethod(TestContext context) {
    Audit.current().use(dataSources(context));
  }

  @Override
  public void beforeTestExecution(TestContext context) {
    if (!dataSources(context).isEmpty()) {
      Audit.current().begin(context.getTestClass(), context.getTestMethod());
    }
  }

  @Override
  public void afterTestExecution(TestContext context) {
    Audit.current().end(context.getTestClass());
  }

  @Override
  public void afterTestClass(TestContext context) {
    Audit.current().endClass(context.getTestClass());
  }

  private static Collection<DataSource> dataSources(TestContext context) {
    return context.hasApplicationContext()
        ? BeanFactoryUtils.beansOfTypeIncludingAncestors(
                context.getApplicationContext(), DataSource.class)
            .values()
        : List.of();
  }
}
