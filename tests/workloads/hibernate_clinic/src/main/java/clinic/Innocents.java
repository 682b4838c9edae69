package clinic;

import static clinic.Fixtures.first;
import static clinic.Fixtures.latestVisits;
import static clinic.Scenario.innocent;

import jakarta.persistence.LockModeType;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.Hibernate;
import org.hibernate.Session;

/** Ordinary code, which must get no error or warning. */
final class Innocents {
  static final List<Scenario> ALL =
      List.of(
          innocent("join_fetch", Innocents::joinFetch),
          innocent("batch_fetching", Innocents::batchFetching),
          innocent("multi_load", Innocents::multiLoad),
          innocent("fixtures_inside_the_test", Innocents::fixturesInsideTheTest),
          innocent("persist_clear_and_find", Innocents::persistClearAndFind),
          innocent("find_or_create", Innocents::findOrCreate),
          innocent("merge_of_detached_rows", Innocents::mergeOfDetachedRows),
          innocent("keyset_batches", Innocents::keysetBatches),
          innocent("offset_pages", Innocents::offsetPages),
          innocent("polling_one_row", Innocents::pollingOneRow),
          innocent("optimistic_lock", Innocents::optimisticLock),
          innocent("pessimistic_lock", Innocents::pessimisticLock),
          innocent("cascading_remove", Innocents::cascadingRemove),
          innocent(
              "requests_that_each_load_the_current_user",
              Innocents::requestsThatEachLoadTheCurrentUser),
          innocent("delete_all_in_batch", Innocents::deleteAllInBatch));

  private Innocents() {}

  private static void joinFetch(Session db) {
    db.createQuery(
            "from Visit v join fetch v.vet join fetch v.pet p join fetch p.owner order by v.heldOn",
            Visit.class)
        .setMaxResults(10)
        .list()
        .forEach(visit -> visit.pet.owner().email());
  }

  /** Seven owners in batches of three: the last batch has one key. */
  private static void batchFetching(Session db) {
    first(db, Owner.class, 7).forEach(owner -> Hibernate.initialize(owner.invoices));
  }

  private static void multiLoad(Session db) {
    var ids =
        db.createQuery("select owner.id from Pet order by id", Long.class).setMaxResults(9).list();
    db.byMultipleIds(Owner.class).withBatchSize(3).multiLoad(ids);
  }

  private static void fixturesInsideTheTest(Session db) {
    db.setJdbcBatchSize(20);
    var vet = first(db, Vet.class, 5).get(0);
    for (int i = 0; i < 30; i++) {
      var pet = Fixtures.pet(db, Fixtures.owner(db, "made" + i + "@example.com"), "Made");
      for (int day = 0; day < 4; day++) {
        Fixtures.visit(db, pet, vet, day);
      }
    }
  }

  private static void persistClearAndFind(Session db) {
    var ids = new ArrayList<Long>();
    for (int i = 0; i < 6; i++) {
      ids.add(Fixtures.owner(db, "saved" + i + "@example.com").id);
    }
    db.flush();
    db.clear();
    ids.forEach(id -> db.find(Owner.class, id));
  }

  private static void findOrCreate(Session db) {
    first(db, Specialty.class, 10);
    for (var name : List.of("surgery", "dentistry", "radiology", "oncology", "nutrition")) {
      db.createQuery("from Specialty where name = :name", Specialty.class)
          .setParameter("name", name)
          .uniqueResultOptional()
          .orElseGet(() -> Fixtures.specialty(db, name));
    }
  }

  /** Merging reads each row again before the flush updates them all. */
  private static void mergeOfDetachedRows(Session db) {
    var pets = first(db, Pet.class, 5);
    db.clear();
    for (var pet : pets) {
      pet.name += " II";
      db.merge(pet);
      db.flush();
    }
  }

  private static void keysetBatches(Session db) {
    long last = 0;
    List<Pet> batch;
    while (!(batch =
            db.createQuery(
                    "from Pet p join fetch p.owner where p.id > :last order by p.id", Pet.class)
                .setParameter("last", last)
                .setMaxResults(4)
                .list())
        .isEmpty()) {
      last = batch.get(batch.size() - 1).id;
    }
  }

  private static void offsetPages(Session db) {
    for (int page = 0; page < 6; page++) {
      db.createQuery("from Visit where pet.id = 1 order by id", Visit.class)
          .setFirstResult(page)
          .setMaxResults(1)
          .list();
    }
  }

  private static void pollingOneRow(Session db) {
    var visit = latestVisits(db, 6).get(0);
    for (int i = 0; i < 6; i++) {
      db.refresh(visit);
    }
  }

  private static void optimisticLock(Session db) {
    db.find(Invoice.class, 1L).cents += 100;
  }

  private static void pessimisticLock(Session db) {
    db.find(Pet.class, 1L, LockModeType.PESSIMISTIC_WRITE).name = "Rex";
  }

  private static void cascadingRemove(Session db) {
    db.remove(db.find(Pet.class, 2L));
  }

  /** A list request, then a detail request by each of four users. */
  private static void requestsThatEachLoadTheCurrentUser(Session db) {
    db.find(Owner.class, 1L);
    first(db, Pet.class, 10);
    for (long id = 2; id <= 5; id++) {
      db.clear();
      db.find(Owner.class, id);
      db.find(Pet.class, id);
    }
  }

  /** How a Spring test's tear-down empties its repositories. */
  private static void deleteAllInBatch(Session db) {
    db.createMutationQuery("delete from Visit").executeUpdate();
    db.createMutationQuery("delete from Invoice").executeUpdate();
  }
}
