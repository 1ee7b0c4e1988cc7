import java.io.FileInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;

/** Connects with each properties file. With none, prints every setting with its default. */
public final class JavaClient {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            Properties settings = new Properties();
            try (FileInputStream input = new FileInputStream(file)) {
                settings.load(input);
            }
            try (Admin admin = Admin.create(settings)) {
                admin.listTopics().names().get();
            } catch (ExecutionException refusal) {
                throw new IOException(file, refusal);
            }
        }
        if (files.length > 0) return;
        for (ConfigDef client : List.of(
                 AdminClientConfig.configDef(), ConsumerConfig.configDef(), ProducerConfig.configDef()))
            client.defaultValues().forEach((name, value) -> System.out.println(name + "=" + text(value)));
        for (ConfigDef client : List.of(ConsumerConfig.configDef(), ProducerConfig.configDef()))
            for (ConfigDef.ConfigKey key : client.configKeys().values())
                if (key.defaultValue == null) System.out.println(key.name + "=");
    }

    private static String text(Object value) {
        if (value instanceof List<?> list)
            return list.stream().map(JavaClient::text).collect(Collectors.joining(","));
        return value instanceof Class<?> type ? type.getName() : value == null ? "" : value.toString();
    }
}
