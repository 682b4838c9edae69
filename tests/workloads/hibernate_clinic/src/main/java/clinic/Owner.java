package clinic;

import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Table;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.annotations.BatchSize;

@Entity
@Table(name = "owners")
class Owner {
  @Id
  @GeneratedValue(strategy = GenerationType.IDENTITY)
  Long id;

  @Column(unique = true, nullable = false, length = 190)
  String email;

  String phone;

  @OneToMany(mappedBy = "owner")
  List<Pet> pets = new ArrayList<>();

  @OneToMany(mappedBy = "owner")
  @BatchSize(size = 3)
  List<Invoice> invoices = new ArrayList<>();

  String email() {
    return email;
  }
}
