package blog;

import jakarta.persistence.EntityManager;
import java.util.List;
import org.springframework.boot.autoconfigure.SpringBootApplication;

@SpringBootApplication
public class Blog {
  private final EntityManager entities;

  public Blog(EntityManager entities) {
    this.entities = entities;
  }

  public List<String> feed() {
    // The fix: from Post p join fetch p.author order by p.id
    var query = entities.createQuery("from Post p order by p.id", Post.class);
    return query.setMaxResults(10).getResultList().stream()
        .map(post -> post.getTitle() + ", by " + post.getAuthor().getName())
        .toList();
  }
}
