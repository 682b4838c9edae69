package queryaudit.junit;

import java.lang.reflect.Modifier;
import java.sql.Connection;
import java.util.List;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;

/** Tags the statements of every data source of a test's context, a slice's too. */
public final class SpringTagging implements ContextCustomizerFactory {
  @Override
  public ContextCustomizer createContextCustomizer(
      Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
    return new Customizer();
  }

  /** All are equal, so that tests still share their contexts. */
  private record Customizer() implements ContextCustomizer, BeanPostProcessor {
    @Override
    public void customizeContext(
        ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
      context.getBeanFactory().addBeanPostProcessor(this);
      // The server may be a container that is one of its beans.
      context.addApplicationListener(
          event -> {
            if (event instanceof ContextClosedEvent) {
              Audit.beforeServersStop();
            }
          });
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      if (!(bean instanceof DataSource source) || !Audit.current().isOn()) {
        return bean;
      }
      Audit.current().meet(source);
      var proxy = new ProxyFactory(bean);
      // A subclass, where it can be, so that the bean can still be injected by its own class.
      int modifiers = bean.getClass().getModifiers();
      proxy.setProxyTargetClass(Modifier.isPublic(modifiers) && !Modifier.isFinal(modifiers));
      proxy.addAdvice(
          (MethodInterceptor)
              call -> {
                Object result = call.proceed();
                return result instanceof Connection opened ? Tagging.wrap(opened) : result;
              });
      return proxy.getProxy();
    }
  }
}
