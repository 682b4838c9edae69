package clinic;

import jakarta.persistence.CascadeType;
import jakarta.persistence.CollectionTable;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Index;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Table;
import java.util.ArrayList;
import java.util.List;

@Entity
@Table(
    name = "pets",
    indexes = {@Index(columnList = "owner_id"), @Index(columnList = "name")})
class Pet {
  @Id
  @GeneratedValue(strategy = GenerationType.IDENTITY)
  Long id;

  String name;

  @ManyToOne(fetch = FetchType.LAZY, optional = false)
  Owner owner;

  @OneToMany(mappedBy = "pet", cascade = CascadeType.ALL)
  List<Visit> visits = new ArrayList<>();

  @ElementCollection
  @CollectionTable(name = "pet_allergies", indexes = @Index(columnList = "pet_id"))
  List<String> allergies = new ArrayList<>();

  Owner owner() {
    return owner;
  }
}
