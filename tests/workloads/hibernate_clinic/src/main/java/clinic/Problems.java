package clinic;

import static clinic.Fixtures.first;
import static clinic.Fixtures.latestVisits;
import static clinic.Scenario.problem;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import org.hibernate.Hibernate;
import org.hibernate.Session;

/** Code that must get a finding. */
final class Problems {
  static final List<Scenario> ALL =
      List.of(
          problem("lazy_proxy", List.of("n-plus-one:owners"), Problems::lazyProxy),
          problem("eager_to_one", List.of("n-plus-one:owners"), Problems::eagerToOne),
          problem("lazy_collection", List.of("n-plus-one:pets"), Problems::lazyCollection),
          problem("uuid_keys", List.of("n-plus-one:vets"), Problems::uuidKeys),
          problem("many_to_many", List.of("n-plus-one"), Problems::manyToMany),
          problem(
              "element_collection",
              List.of("n-plus-one:pet_allergies"),
              Problems::elementCollection),
          problem(
              "chain_of_proxies",
              List.of("n-plus-one:pets", "n-plus-one:owners"),
              Problems::chainOfProxies),
          problem(
              "nested_collections",
              List.of("n-plus-one:pets", "n-plus-one:visits"),
              Problems::nestedCollections),
          problem(
              "lazy_load_below_a_join_fetch",
              List.of("n-plus-one:owners"),
              Problems::lazyLoadBelowAJoinFetch),
          problem("count_per_row", List.of("n-plus-one:visits"), Problems::countPerRow),
          problem(
              "loop_after_a_page_count",
              List.of("n-plus-one:owners"),
              Problems::loopAfterAPageCount),
          problem(
              "loop_over_pooled_connections",
              List.of("n-plus-one:visits"),
              Problems::loopOverPooledConnections),
          problem(
              "find_per_id_of_a_request",
              List.of("n-plus-one:pets"),
              Problems::findPerIdOfARequest),
          problem("update_per_row", List.of("repeated-single-update:pets"), Problems::updatePerRow),
          problem(
              "derived_delete",
              List.of("derived-delete-loads-entities:visits"),
              Problems::derivedDelete),
          problem(
              "bag_rewritten",
              List.of("collection-delete-reinsert:pet_allergies"),
              Problems::bagRewritten),
          problem("read_then_write", List.of("lost-update:invoices"), Problems::readThenWrite),
          problem(
              "unindexed_column", List.of("missing-where-index:owners"), Problems::unindexedColumn),
          problem("ignore_case", List.of("where-function:owners"), Problems::ignoreCase),
          problem("containing", List.of("like-leading-wildcard:pets"), Problems::containing),
          problem(
              "update_of_every_row",
              List.of("update-without-where:visits"),
              Problems::updateOfEveryRow));

  private Problems() {}

  private static void lazyProxy(Session db) {
    first(db, Pet.class, 6).forEach(pet -> pet.owner().email());
  }

  /** The query does not join the eager association, so Hibernate loads it row by row. */
  private static void eagerToOne(Session db) {
    first(db, Invoice.class, 12);
  }

  private static void lazyCollection(Session db) {
    first(db, Owner.class, 4).forEach(owner -> Hibernate.initialize(owner.pets));
  }

  private static void uuidKeys(Session db) {
    latestVisits(db, 10).forEach(visit -> visit.vet.licence());
  }

  private static void manyToMany(Session db) {
    first(db, Vet.class, 5).forEach(vet -> Hibernate.initialize(vet.specialties));
  }

  private static void elementCollection(Session db) {
    first(db, Pet.class, 5).forEach(pet -> Hibernate.initialize(pet.allergies));
  }

  /** Each lookup of an owner takes its key from a lookup that returned one row. */
  private static void chainOfProxies(Session db) {
    latestVisits(db, 6).forEach(visit -> visit.pet.owner().email());
  }

  private static void nestedCollections(Session db) {
    for (var owner : first(db, Owner.class, 3)) {
      owner.pets.forEach(pet -> Hibernate.initialize(pet.visits));
    }
  }

  private static void lazyLoadBelowAJoinFetch(Session db) {
    db.createQuery("from Visit v join fetch v.pet order by v.heldOn", Visit.class)
        .setMaxResults(6)
        .list()
        .forEach(visit -> visit.pet.owner().email());
  }

  private static void countPerRow(Session db) {
    for (var pet : first(db, Pet.class, 5)) {
      db.createQuery("select count(v) from Visit v where v.pet = :pet", Long.class)
          .setParameter("pet", pet)
          .getSingleResult();
    }
  }

  /** Spring Data's Page counts the rows before the controller walks them. */
  private static void loopAfterAPageCount(Session db) {
    var pets = first(db, Pet.class, 5);
    db.createQuery("select count(p) from Pet p", Long.class).getSingleResult();
    pets.forEach(pet -> pet.owner().email());
  }

  private static void loopOverPooledConnections(Session db) {
    var pool = Executors.newFixedThreadPool(3);
    var loads =
        first(db, Pet.class, 9).stream()
            .map(
                pet ->
                    CompletableFuture.runAsync(
                        () -> db.getSessionFactory().inTransaction(own -> visitsOf(own, pet.id)),
                        pool))
            .toList();
    loads.forEach(CompletableFuture::join);
    pool.shutdown();
  }

  private static void findPerIdOfARequest(Session db) {
    for (long id = 1; id <= 15; id += 2) {
      db.find(Pet.class, id);
    }
  }

  private static void updatePerRow(Session db) {
    first(db, Pet.class, 6).forEach(pet -> pet.name += " II");
  }

  private static void derivedDelete(Session db) {
    visitsOf(db, 1).forEach(db::remove);
  }

  private static void bagRewritten(Session db) {
    var pet = db.find(Pet.class, 1L);
    pet.allergies = new ArrayList<>(List.of("pollen", "beef", "dust"));
  }

  private static void readThenWrite(Session db) {
    int cents =
        db.createQuery("select cents from Invoice where id = 1", Integer.class).getSingleResult();
    db.createMutationQuery("update Invoice set cents = :cents where id = 1")
        .setParameter("cents", cents + 100)
        .executeUpdate();
  }

  private static void unindexedColumn(Session db) {
    db.createQuery("from Owner where phone = :phone", Owner.class)
        .setParameter("phone", "555-0100")
        .list();
  }

  private static void ignoreCase(Session db) {
    db.createQuery("from Owner where lower(email) = lower(:email)", Owner.class)
        .setParameter("email", "O1@example.com")
        .list();
  }

  private static void containing(Session db) {
    db.createQuery("from Pet where name like :name", Pet.class)
        .setParameter("name", "%et 1%")
        .list();
  }

  private static void updateOfEveryRow(Session db) {
    db.createMutationQuery("update Visit set notes = null").executeUpdate();
  }

  private static List<Visit> visitsOf(Session db, long petId) {
    return db.createQuery("from Visit where pet.id = :id", Visit.class)
        .setParameter("id", petId)
        .list();
  }
}
