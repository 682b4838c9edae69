package queryaudit.junit;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** Gives the audit its settings, its threads and its end. JUnit finds it by itself. */
public final class PlatformListener implements TestExecutionListener, LauncherSessionListener {
  @Override
  public void testPlanExecutionStarted(TestPlan plan) {
    Audit.open(plan.getConfigurationParameters()::get);
  }

  @Override
  public void executionStarted(TestIdentifier test) {
    // As in [1], for each turn of a repeated or parameterized test.
    var turns = new StringBuilder();
    for (UniqueId.Segment segment : test.getUniqueIdObject().getSegments()) {
      if (segment.getType().endsWith("-invocation")) {
        turns.append('[').append(segment.getValue().replace("#", "")).append(']');
      }
    }
    Audit.current().enter(turns.toString());
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    if (result.getStatus() == TestExecutionResult.Status.FAILED) {
      Audit.current().noteFailure();
    }
  }

  /** Unlike the end of a test plan, this may fail the build. */
  @Override
  public void launcherSessionClosed(LauncherSession session) {
    Audit.close();
  }
}
