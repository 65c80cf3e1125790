package io.canalpg.internal.server.net;

import com.google.protobuf.ByteString;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.wire.ClientAuth;
import io.canalpg.internal.protocol.wire.Handshake;
import io.canalpg.internal.server.config.Credentials;
import java.util.Random;

/** One connection's challenge, and whether it has been met. Owned by the connection's event loop. */
final class Login {
    private static final int SEED_BYTES = 8;

    private final Credentials credentials;
    private final byte[] seed = new byte[SEED_BYTES];
    private boolean done;

    Login(Credentials credentials, Random random) {
        this.credentials = credentials;
        random.nextBytes(seed);
    }

    Handshake challenge() {
        return Handshake.newBuilder().setSeeds(ByteString.copyFrom(seed)).build();
    }

    void attempt(ClientAuth auth) {
        if (!credentials.admit(auth.getUsername(), auth.getPassword().toStringUtf8(), seed)) {
            throw new Failure(
                    Failure.Code.LOGIN_FAILED,
                    "the user name or the password is wrong.",
                    "log in as the server's canal.user, with the password whose hash is its canal.passwd.");
        }
        done = true;
    }

    boolean isDone() {
        return done;
    }
}
