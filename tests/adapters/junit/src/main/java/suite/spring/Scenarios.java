package suite.spring;

import com.zaxxer.hikari.HikariDataSource;
import jakarta.persistence.EntityManager;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.JdbcTemplate;
import queryaudit.junit.QueryAudit;

@SpringBootTest
class Scenarios {
  @Autowired Blog blog;
  @Autowired EntityManager entities;
  @Autowired Blog.Names names;
  @Autowired JdbcTemplate jdbc;
  @Autowired HikariDataSource byItsOwnClass;

  @BeforeEach
  void fixture() {
    jdbc.queryForList("SELECT id FROM posts WHERE title = NULL");
  }

  @Test
  void hibernate_fails() {
    blog.hibernate(entities);
  }

  @Test
  void mybatis_fails() {
    blog.mybatis(names);
  }

  @Test
  void template_fails() {
    blog.template(jdbc);
  }

  @Test
  @QueryAudit(maxCalls = 1)
  void annotated() {
    names.of(1);
  }
}
