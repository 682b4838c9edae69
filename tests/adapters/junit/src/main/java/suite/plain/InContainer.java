package suite.plain;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.testcontainers.junit.jupiter.Container;
import org.testcontainers.junit.jupiter.Testcontainers;
import org.testcontainers.lifecycle.Startable;
import queryaudit.junit.QueryAudit;

/** Testcontainers stops the server when the class ends, by the program in $STOP. */
@QueryAudit
@Testcontainers
class InContainer {
  @Container
  static final Startable SERVER =
      new Startable() {
        @Override
        public void start() {
          App.send(App.CLEAN);
        }

        @Override
        public void stop() {
          try {
            new ProcessBuilder(System.getenv("STOP")).start().onExit().join();
          } catch (IOException error) {
            throw new IllegalStateException(error);
          }
        }
      };

  @Test
  void sends() {
    App.send(App.CLEAN);
  }
}
