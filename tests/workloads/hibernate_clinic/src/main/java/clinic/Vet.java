package clinic;

import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.Index;
import jakarta.persistence.JoinTable;
import jakarta.persistence.ManyToMany;
import jakarta.persistence.Table;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;

@Entity
@Table(name = "vets")
class Vet {
  @Id @GeneratedValue UUID id;

  @Column(unique = true, nullable = false, length = 20)
  String licence;

  @ManyToMany
  @JoinTable(
      name = "vet_specialties",
      indexes = {@Index(columnList = "vet_id"), @Index(columnList = "specialties_id")})
  Set<Specialty> specialties = new HashSet<>();

  String licence() {
    return licence;
  }
}
