package queryaudit.junit;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.Statement;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import javax.sql.DataSource;

/** Makes JDBC name each statement's file, line and test. Spring tests need not call it. */
public final class Tagging {
  private static final Set<String> TAKE_SQL =
      Set.of(
          "prepareStatement",
          "prepareCall",
          "execute",
          "executeQuery",
          "executeUpdate",
          "executeLargeUpdate",
          "addBatch");

  /** A proxy has all of them, so that a cast to the driver's own still works. */
  private static final ClassValue<Class<?>[]> INTERFACES =
      new ClassValue<>() {
        @Override
        protected Class<?>[] computeValue(Class<?> type) {
          Set<Class<?>> all = new LinkedHashSet<>();
          for (Class<?> each = type; each != null; each = each.getSuperclass()) {
            for (Class<?> declared : each.getInterfaces()) {
              all.add(declared);
              all.addAll(List.of(get(declared)));
            }
          }
          all.removeIf(each -> !Modifier.isPublic(each.getModifiers()) || each.isSealed());
          return all.toArray(Class<?>[]::new);
        }
      };

  private Tagging() {}

  /** Unless the setting {@code url} names a server, the tests that follow are audited on its. */
  public static DataSource wrap(DataSource source) {
    Audit.current().meet(source);
    return proxy(source, DataSource.class, null);
  }

  public static Connection wrap(Connection connection) {
    return proxy(connection, Connection.class, null);
  }

  private static <T> T proxy(T target, Class<T> type, Object maker) {
    if (!Audit.current().isOn() || unwrapped(target) != target) {
      return target;
    }
    Class<?> own = target.getClass();
    return type.cast(
        Proxy.newProxyInstance(
            own.getClassLoader(), INTERFACES.get(own), new Handler(target, maker)));
  }

  private static Object unwrapped(Object object) {
    return object != null
            && Proxy.isProxyClass(object.getClass())
            && Proxy.getInvocationHandler(object) instanceof Handler handler
        ? handler.target
        : object;
  }

  /** A statement's {@code maker} is its connection, as the application knows it. */
  private record Handler(Object target, Object maker) implements InvocationHandler {
    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      String name = method.getName();
      if (name.equals("getConnection") && maker != null) {
        return maker;
      }
      if (name.equals("equals")) {
        arguments[0] = unwrapped(arguments[0]);
      } else if (arguments != null
          && arguments[0] instanceof String sql
          && TAKE_SQL.contains(name)) {
        arguments[0] = Audit.current().tagged(sql);
      }
      Object result;
      try {
        result = method.invoke(target, arguments);
      } catch (InvocationTargetException thrown) {
        throw thrown.getCause();
      }
      if (name.equals("getConnection") && result instanceof Connection connection) {
        return wrap(connection);
      }
      // A prepared statement has its tags already.
      boolean isPlain = result instanceof Statement && !(result instanceof PreparedStatement);
      return isPlain && name.equals("createStatement")
          ? proxy((Statement) result, Statement.class, proxy)
          : result;
    }
  }
}
