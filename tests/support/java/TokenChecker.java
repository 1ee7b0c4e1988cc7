import java.util.Map;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.unsecured.OAuthBearerUnsecuredValidatorCallbackHandler;

/** Takes unsigned tokens. Those of the client `pooled` must come with its extensions. */
public final class TokenChecker extends OAuthBearerUnsecuredValidatorCallbackHandler {
    private static final Map<String, String> POOL =
        Map.of("logicalCluster", "lkc-1", "identityPoolId", "pool-a,pool-b");

    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        if (!(callbacks[0] instanceof OAuthBearerExtensionsValidatorCallback login)) {
            super.handle(callbacks);
        } else if (login.token().principalName().equals("pooled")) {
            POOL.forEach((name, value) -> {
                if (!value.equals(login.inputExtensions().map().get(name))) login.error(name, "wrong");
            });
        }
    }
}
