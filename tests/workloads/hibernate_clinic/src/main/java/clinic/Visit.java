package clinic;

import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.Index;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Table;
import java.time.LocalDate;

/** Its ids come from a sequence, which on MySQL is a table of one row. */
@Entity
@Table(
    name = "visits",
    indexes = {
      @Index(columnList = "pet_id"),
      @Index(columnList = "vet_id"),
      @Index(columnList = "heldOn")
    })
class Visit {
  @Id @GeneratedValue Long id;
  LocalDate heldOn;
  String notes;

  @ManyToOne(fetch = FetchType.LAZY, optional = false)
  Pet pet;

  @ManyToOne(fetch = FetchType.LAZY, optional = false)
  Vet vet;
}
