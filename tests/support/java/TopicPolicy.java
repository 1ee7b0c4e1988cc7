import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** The limits of managed clusters. Each holds for the topics that have its word in their name. */
public final class TopicPolicy implements CreateTopicPolicy, AlterConfigPolicy {
    private static void check(String topic, Map<String, String> settings) {
        if (topic.contains("capped")) limit(settings, "max.message.bytes", 8 << 20);
        if (topic.contains("strict")) limit(settings, "max.message.bytes", 0);
        if (topic.contains("strict")) limit(settings, "retention.bytes", 1 << 30);
        if (topic.contains("brief")) limit(settings, "retention.ms", 30 * 86_400_000L);
    }

    private static void limit(Map<String, String> settings, String name, long most) {
        String value = settings.get(name);
        if (value != null && (value.equals("-1") || Long.parseLong(value) > most))
            throw new PolicyViolationException("That " + name + " is not allowed");
    }

    @Override
    public void validate(CreateTopicPolicy.RequestMetadata request) {
        check(request.topic(), request.configs());
    }

    @Override
    public void validate(AlterConfigPolicy.RequestMetadata request) {
        check(request.resource().name(), request.configs());
    }

    @Override
    public void configure(Map<String, ?> settings) {}

    @Override
    public void close() {}
}
