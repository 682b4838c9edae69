package clinic;

import java.util.List;
import java.util.function.Consumer;
import org.hibernate.Session;
import org.hibernate.SessionFactory;

/** Its body runs in a transaction that is flushed and rolled back, as in a Spring test. */
record Scenario(String name, Verdict verdict, Consumer<Session> body) {
  record Verdict(List<String> expect, List<String> forbid, boolean quiet) {}

  static Scenario problem(String name, List<String> expect, Consumer<Session> body) {
    return new Scenario(name, new Verdict(expect, List.of(), true), body);
  }

  static Scenario innocent(String name, Consumer<Session> body) {
    return new Scenario(name, new Verdict(List.of(), List.of("n-plus-one"), true), body);
  }

  void play(SessionFactory sessions) {
    sessions.inSession(
        db -> {
          var transaction = db.beginTransaction();
          body.accept(db);
          db.flush();
          transaction.rollback();
        });
  }
}
