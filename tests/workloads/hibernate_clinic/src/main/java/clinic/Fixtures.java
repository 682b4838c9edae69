package clinic;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.hibernate.Session;

final class Fixtures {
  static final LocalDate EPOCH = LocalDate.of(2024, 1, 1);

  private Fixtures() {}

  /** 9 owners with 2 pets and 2 invoices each; every pet has 3 visits, every vet 2 specialties. */
  static void create(Session db) {
    var specialties =
        Stream.of("surgery", "dentistry", "radiology").map(name -> specialty(db, name)).toList();
    var vets = new ArrayList<Vet>();
    for (int i = 0; i < 5; i++) {
      var vet = new Vet();
      vet.licence = "VET-" + i;
      vet.specialties.addAll(List.of(specialties.get(i % 3), specialties.get((i + 1) % 3)));
      db.persist(vet);
      vets.add(vet);
    }
    var owners = new ArrayList<Owner>();
    for (int i = 1; i <= 9; i++) {
      owners.add(owner(db, "o" + i + "@example.com"));
    }
    for (int i = 0; i < 18; i++) {
      var pet = pet(db, owners.get(i % 9), "Pet " + i);
      pet.allergies.addAll(List.of("pollen", "beef", "wheat"));
      for (int round = 0; round < 3; round++) {
        visit(db, pet, vets.get((i + round) % 5), round * 18 + i);
      }
      var invoice = new Invoice();
      invoice.owner = pet.owner;
      db.persist(invoice);
    }
  }

  static Specialty specialty(Session db, String name) {
    var specialty = new Specialty();
    specialty.name = name;
    db.persist(specialty);
    return specialty;
  }

  static Owner owner(Session db, String email) {
    var owner = new Owner();
    owner.email = email;
    db.persist(owner);
    return owner;
  }

  static Pet pet(Session db, Owner owner, String name) {
    var pet = new Pet();
    pet.owner = owner;
    pet.name = name;
    db.persist(pet);
    return pet;
  }

  static void visit(Session db, Pet pet, Vet vet, int day) {
    var visit = new Visit();
    visit.pet = pet;
    visit.vet = vet;
    visit.heldOn = EPOCH.plusDays(day);
    db.persist(visit);
  }

  static <T> List<T> first(Session db, Class<T> type, int count) {
    return db.createQuery("from " + type.getSimpleName() + " order by id", type)
        .setMaxResults(count)
        .list();
  }

  static List<Visit> latestVisits(Session db, int count) {
    return db.createQuery("from Visit order by heldOn desc", Visit.class)
        .setMaxResults(count)
        .list();
  }
}
