package suite.spring;

import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Table;
import java.util.List;
import org.apache.ibatis.annotations.Mapper;
import org.apache.ibatis.annotations.Select;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

@SpringBootApplication
public class Blog {
  private static final String POSTS = "SELECT author_id FROM posts ORDER BY id LIMIT 10";

  @Entity(name = "Author")
  @Table(name = "authors")
  public static class Author {
    @Id int id;
    String name;

    public String getName() {
      return name;
    }
  }

  @Entity(name = "Post")
  @Table(name = "posts")
  public static class Post {
    @Id int id;

    @ManyToOne(fetch = FetchType.LAZY)
    Author author;
  }

  @Mapper
  public interface Names {
    @Select(POSTS)
    List<Integer> authors();

    @Select("SELECT name AS mapped FROM authors WHERE id = #{id}")
    String of(int id);
  }

  @Transactional
  public void hibernate(EntityManager entities) {
    var posts = entities.createQuery("from Post order by id", Post.class).setMaxResults(10);
    posts.getResultList().forEach(post -> post.author.getName()); // hibernate loop
  }

  public void mybatis(Names names) {
    for (int author : names.authors()) {
      names.of(author); // mybatis loop
    }
  }

  public void template(JdbcTemplate jdbc) {
    for (int author : jdbc.queryForList(POSTS, Integer.class)) {
      jdbc.queryForList("SELECT country FROM authors WHERE id = ?", author); // template loop
    }
  }
}
