package suite.plain;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.RepeatedTest;
import queryaudit.junit.QueryAudit;

@QueryAudit
class Timed {
  static final List<Double> STARTS = new ArrayList<>();

  @BeforeAll
  static void connect() {
    App.send(App.CLEAN);
  }

  @RepeatedTest(1000)
  void twenty_calls() {
    STARTS.add(System.nanoTime() / 1e6);
    for (int n = 0; n < 20; n++) {
      App.send("SELECT name AS n" + n + " FROM authors WHERE id = 1");
    }
  }

  @AfterAll
  static void write() throws Exception {
    Files.writeString(Path.of("starts.json"), STARTS.toString());
  }
}
