package blog;

import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.persistence.EntityManager;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.transaction.annotation.Transactional;

@SpringBootTest
@Transactional
class BlogTest {
  @Autowired Blog blog;
  @Autowired EntityManager entities;

  /** What this sends is not judged. */
  @BeforeEach
  void addPosts() {
    for (int n = 1; n <= 6; n++) {
      entities.persist(new Post(n, "Post " + n, new Author(n, "Author " + n)));
    }
    entities.flush();
    entities.clear();
  }

  @Test
  void feedNamesTheAuthors() {
    assertEquals("Post 1, by Author 1", blog.feed().get(0));
  }
}
